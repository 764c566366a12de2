package main

const (
	tinyTagger   = "../../weights/tiny-bert-tagger"
	tinyAnswerer = "../../weights/tiny-deberta-answerer"
	tinyEntailer = "../../weights/tiny-deberta"
)
