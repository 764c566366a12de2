package tokenizerfile

import (
	"cmp"
	"encoding/json"
	"slices"
)

// spaceMark is how SentencePiece vocabularies spell a space.
const spaceMark = "▁"

func stage(kind string) object { return object{"type": kind} }

// sequence joins stages. list is the key that their kind goes under, such as "decoders".
func sequence(list string, stages ...object) json.RawMessage {
	return object{"type": "Sequence", list: append([]object{}, stages...)}.json()
}

func replace(literal, with string) object {
	return object{"type": "Replace", "pattern": object{"String": literal}, "content": with}
}

func replaceMatches(expr, with string) object {
	return object{"type": "Replace", "pattern": object{"Regex": expr}, "content": with}
}

func isolate(expr string) object {
	return object{"type": "Split", "pattern": object{"Regex": expr}, "behavior": "Isolated", "invert": false}
}

func byteLevel(addSpace, splitWords bool) object {
	return object{"type": "ByteLevel", "add_prefix_space": addSpace, "use_regex": splitWords, "trim_offsets": true}
}

func precompiled(charMap []byte) object {
	return object{"type": "Precompiled", "precompiled_charsmap": charMap}
}

// metaspace puts a space before each stretch of text between added tokens or, unless always, only before the first.
func metaspace(addSpace, always, split bool) object {
	scheme := "first"
	switch {
	case !addSpace:
		scheme = "never"
	case always:
		scheme = "always"
	}
	return object{"type": "Metaspace", "replacement": spaceMark, "prepend_scheme": scheme, "split": split}
}

func sentencePieceDecoder(byteFallback, addedSpace bool) json.RawMessage {
	steps := []object{replace(spaceMark, " ")}
	if byteFallback {
		steps = append(steps, stage("ByteFallback"))
	}
	steps = append(steps, stage("Fuse"))
	if addedSpace {
		steps = append(steps, object{"type": "Strip", "content": " ", "start": 1, "stop": 0})
	}
	return sequence("decoders", steps...)
}

func bertStages(s *Settings, f *File, _ []byte) {
	f.Model.Unknown, f.Model.Prefix, f.Model.MaxLength = s.special("unk"), "##", 100
	f.Normalizer = object{
		"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": on(s.Ideographs, true),
		"strip_accents": s.StripAccents, "lowercase": on(s.Lowercase, true),
	}.json()
	f.PreTokenizer = stage("BertPreTokenizer").json()
	f.Decoder = object{"type": "WordPiece", "prefix": "##", "cleanup": true}.json()
}

func gpt2Stages(s *Settings, f *File, _ []byte) {
	f.PreTokenizer, f.Decoder = byteLevel(on(s.AddPrefixSpace, false), true).json(), byteLevel(true, true).json()
}

func neoXStages(s *Settings, f *File, _ []byte) {
	gpt2Stages(s, f, nil)
	f.Normalizer = stage("NFC").json()
}

func cohereStages(s *Settings, f *File, _ []byte) {
	neoXStages(s, f, nil)
	digits := object{"type": "Digits", "individual_digits": true}
	f.PreTokenizer = sequence("pretokenizers", digits, byteLevel(on(s.AddPrefixSpace, false), true))
}

const (
	contractions = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|`
	blanks       = `\s*[\r\n]+|\s+(?!\S)|\s+`
	qwen2Words   = contractions + `[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + blanks
	qwen35Words  = contractions + `[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|` + blanks
)

func qwenStages(words string) func(*Settings, *File, []byte) {
	return func(s *Settings, f *File, _ []byte) {
		neoXStages(s, f, nil)
		f.PreTokenizer = sequence("pretokenizers", isolate(words), byteLevel(on(s.AddPrefixSpace, false), false))
	}
}

func llamaStages(s *Settings, f *File, _ []byte) {
	f.Model.FuseUnknown, f.Model.ByteFallback = true, true
	addSpace := on(s.AddPrefixSpace, true)
	f.PreTokenizer = metaspace(addSpace, on(s.Legacy, false), false).json()
	f.Decoder = sentencePieceDecoder(true, addSpace)
}

func codeLlamaStages(s *Settings, f *File, _ []byte) {
	f.Model.FuseUnknown, f.Model.ByteFallback, f.Model.Unknown = true, true, s.special("unk")
	f.PreTokenizer = metaspace(on(s.AddPrefixSpace, true), false, false).json()
	f.Decoder = sentencePieceDecoder(true, true)
	if gap := s.special("fill"); gap != "" {
		f.Infilling = &Infilling{gap, s.special("prefix"), s.special("suffix"), s.special("middle")}
	}
}

func gemmaStages(s *Settings, f *File, _ []byte) {
	f.Model.FuseUnknown, f.Model.ByteFallback, f.Model.Unknown = true, true, s.special("unk")
	f.Normalizer, f.Decoder = replace(" ", spaceMark).json(), sentencePieceDecoder(true, false)
}

func xlmRobertaStages(s *Settings, f *File, charMap []byte) {
	unigramStages(f, charMap, 3, on(s.AddPrefixSpace, true))
}

func camembertStages(s *Settings, f *File, charMap []byte) {
	unknown, _ := f.id(s.special("unk"))
	unigramStages(f, charMap, unknown, on(s.AddPrefixSpace, true))
}

func albertStages(s *Settings, f *File, charMap []byte) {
	unigramStages(f, nil, 1, on(s.AddPrefixSpace, true))
	steps := []object{replace("``", `"`), replace("''", `"`)}
	if !s.KeepAccents {
		steps = append(steps, stage("NFKD"), stage("StripAccents"))
	}
	if on(s.Lowercase, true) {
		steps = append(steps, stage("Lowercase"))
	}
	if len(charMap) > 0 {
		steps = append(steps, precompiled(charMap))
	}
	f.Normalizer = sequence("normalizers", steps...)
}

func debertaV2Stages(s *Settings, f *File, charMap []byte) {
	unknown, known := f.id(s.special("unk"))
	if !known {
		unknown = *cmp.Or(s.UnknownID, new(1))
	}
	var steps, splitters []object
	if on(s.Lowercase, false) {
		steps = append(steps, stage("Lowercase"))
	}
	trim := object{"type": "Strip", "strip_left": false, "strip_right": true}
	if len(charMap) > 0 {
		steps = append(steps, precompiled(charMap), trim, replaceMatches(` {2,}`, " "))
	} else {
		steps = append(steps, replaceMatches(`\s{2,}|[\n\r\t]`, " "), stage("NFC"), trim)
	}
	if s.SplitPunctuation {
		splitters = append(splitters, object{"type": "Punctuation", "behavior": "Isolated"})
	}
	marks := metaspace(true, on(s.AddPrefixSpace, true), true)
	f.Model.UnknownID, f.Normalizer = &unknown, sequence("normalizers", steps...)
	f.PreTokenizer, f.Decoder = sequence("pretokenizers", append(splitters, marks)...), marks.json()
}

// siglipStages follow the class. The published tokenizer.json keeps "/", "<" and ">", and lacks the byte fallback.
func siglipStages(s *Settings, f *File, charMap []byte) {
	unigramStages(f, nil, 2, true)
	f.Model.ByteFallback, f.Decoder = true, sentencePieceDecoder(true, true)
	var steps []object
	if on(s.Lowercase, true) {
		steps = append(steps, stage("Lowercase"))
	}
	steps = append(steps, replaceMatches("[!-/:-@\\[-`{-~]", ""), replaceMatches(`[\s\x1c-\x1f▁]+`, " "))
	if len(charMap) > 0 {
		steps = append(steps, precompiled(charMap))
	}
	f.Normalizer = sequence("normalizers", steps...)
}

func t5Stages(_ *Settings, f *File, charMap []byte) { unigramStages(f, charMap, 2, true) }

func unigramStages(f *File, charMap []byte, unknown int, addSpace bool) {
	f.Model.UnknownID = &unknown
	if len(charMap) > 0 {
		f.Normalizer = precompiled(charMap).json()
	}
	marks := metaspace(addSpace, true, true)
	f.PreTokenizer, f.Decoder = sequence("pretokenizers", stage("WhitespaceSplit"), marks), marks.json()
}

// CharMap returns the file's precompiled character map, if it has one.
func (f *File) CharMap() []byte {
	type normalizer struct {
		CharMap []byte       `json:"precompiled_charsmap"`
		Parts   []normalizer `json:"normalizers"`
	}
	var whole normalizer
	_ = json.Unmarshal(f.Normalizer, &whole) // a class does not look at the rest of the normaliser
	for _, n := range append(whole.Parts, whole) {
		if len(n.CharMap) > 0 {
			return n.CharMap
		}
	}
	return nil
}

// fixMistralWords obeys fix_mistral_regex, which mends the rule for words that Mistral's larger vocabularies were
// converted with before transformers 5.
func (s *Settings) fixMistralWords(f *File) {
	const (
		upper, lower = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`, `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
		lead         = `[^\r\n\p{L}\p{N}]?`
		letters      = lead + upper + `*` + lower + `+|` + lead + upper + `+` + lower + `*`
		words        = letters + `|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + blanks
	)
	isMistral := slices.Contains([]string{"", "mistral", "mistral3", "ministral", "pixtral", "voxtral"}, s.model.Type)
	if !s.FixMistral || !isMistral || s.model.Version >= "5" || len(f.Model.Entries) <= 100_000 {
		return
	}
	var current object
	var list struct {
		Parts []object `json:"pretokenizers"`
	}
	err := cmp.Or(json.Unmarshal(f.PreTokenizer, &current), json.Unmarshal(f.PreTokenizer, &list))
	if err != nil || current == nil {
		return
	}
	rest := []object{current}
	switch {
	case len(list.Parts) > 0:
		rest = list.Parts[1:]
	case current["type"] == "Metaspace":
		rest[0] = byteLevel(false, false)
	}
	f.PreTokenizer = sequence("pretokenizers", slices.Insert(rest, 0, isolate(words))...)
}
