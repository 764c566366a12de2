package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withOlderVocabulary copies a checkpoint, with the lists of a tokenizer class in place of its tokenizer.json.
func withOlderVocabulary(t *testing.T, checkpoint, class string) string {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	check(os.CopyFS(dir, os.DirFS(checkpoint)))
	data, err := os.ReadFile(filepath.Join(dir, "tokenizer.json"))
	check(err)
	check(os.Remove(filepath.Join(dir, "tokenizer.json")))
	var file struct {
		Model struct {
			Vocab  map[string]int
			Merges [][2]string
		}
	}
	check(json.Unmarshal(data, &file))

	words, merges := make([]string, len(file.Model.Vocab)), []string{"#version: 0.2"}
	for token, id := range file.Model.Vocab {
		words[id] = token
	}
	for _, pair := range file.Model.Merges {
		merges = append(merges, pair[0]+" "+pair[1])
	}
	vocab, err := json.Marshal(file.Model.Vocab)
	check(err)
	for name, text := range map[string]string{
		"vocab.txt": strings.Join(words, "\n"), "vocab.json": string(vocab), "merges.txt": strings.Join(merges, "\n"),
		"tokenizer_config.json": `{"tokenizer_class": "` + class + `"}`,
	} {
		check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

func TestOlderVocabulariesGiveTheSameResults(t *testing.T) {
	const tinyGPT2 = "../../weights/tiny-gpt2"
	for _, c := range []struct{ checkpoint, class, command string }{
		{tinyGPT2, "GPT2Tokenizer", "tokenize"},
		{tinyGPT2, "GPT2Tokenizer", "run --raw --temperature 0 --max-tokens 8"},
		{tinyBERT, "BertTokenizer", "embed"},
	} {
		args := append(strings.Fields(c.command), "The light of the sun", "-m")
		want, _, _ := infer(t, "", append(args, c.checkpoint)...)
		got, stderr, status := infer(t, "", append(args, withOlderVocabulary(t, c.checkpoint, c.class))...)
		if status != 0 || got == "" || got != want {
			t.Errorf("%s: got %.80q and the error %q, want %.80q", c.command, got, stderr, want)
		}
	}
}
