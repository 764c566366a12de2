package tokenizer_test

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/wick/wick/tokenizer"
)

// Agreement with Hugging Face tokenizers is tested in tests/tokenizer_test.go.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// file returns a tokenizer.json with a small model and further sections, which may replace that model's settings.
func file(sections string) []byte {
	return fmt.Appendf(nil, `{"model": {"vocab": {"a": 0, "b": 1, "ab": 2, "\u00e9\"": 3}, "merges": ["a b"]}, %s}`, sections)
}

// sentencePiece returns a vocabulary whose ids 3 to 258 are bytes, and whose later tokens score ever lower.
func sentencePiece(tokens ...string) tokenizer.Vocabulary {
	v := tokenizer.Vocabulary{Algorithm: tokenizer.SentencePiece, AddSpacePrefix: true}
	add := func(token string, kind tokenizer.TokenType) {
		v.Tokens, v.Types, v.Scores = append(v.Tokens, token), append(v.Types, kind), append(v.Scores, -float32(len(v.Scores)))
	}
	add("<unk>", tokenizer.UnknownToken)
	add("<s>", tokenizer.ControlToken)
	add("<|end|>", tokenizer.ControlToken)
	for b := range 256 {
		add(fmt.Sprintf("<0x%02X>", b), tokenizer.ByteToken)
	}
	for _, token := range tokens {
		add(token, tokenizer.NormalToken)
	}
	return v
}

func spelt(t *tokenizer.Tokenizer, text string, opts ...tokenizer.EncodeOption) string {
	var tokens []string
	for _, id := range t.Encode(text, opts...) {
		tokens = append(tokens, t.Token(id))
	}
	return strings.Join(tokens, " ")
}

func TestUnknownComponentsAreRefusedByName(t *testing.T) {
	for name, sections := range map[string]string{
		"Rot13":              `"normalizer": {"type": "Sequence", "normalizers": [{"type": "Rot13"}]}`,
		"UnicodeScripts":     `"pre_tokenizer": {"type": "UnicodeScripts"}`,
		"Sideways":           `"pre_tokenizer": {"type": "Split", "behavior": "Sideways"}`,
		"Shuffle":            `"post_processor": {"type": "Shuffle"}`,
		"CTC":                `"decoder": {"type": "CTC"}`,
		"WordLevel":          `"model": {"type": "WordLevel"}`,
		"dropout":            `"model": {"dropout": 0.1}`,
		"end_of_word_suffix": `"model": {"end_of_word_suffix": "</w>", "byte_fallback": true}`,
	} {
		if _, err := tokenizer.Parse(file(sections)); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	_, err := tokenizer.New(tokenizer.Vocabulary{Algorithm: tokenizer.ByteLevelBPE, Tokens: []string{"a"}, PreTokenizer: "novel"})
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "novel") {
		t.Errorf("an unknown pre-tokenizer: got %v", err)
	}
}

var damaged = map[string]string{
	"unexpected end":        `"decoder": {`,
	"no vocabulary":         `"model": {"vocab": {}}`,
	"outside 0 to":          `"added_tokens": [{"id": 99999999999, "content": "x"}]`,
	"not in the vocabulary": `"model": {"merges": [["b", "a"]]}`,
	"not two tokens":        `"model": {"merges": ["ab"]}`,
	"unk_id 7":              `"model": {"type": "Unigram", "unk_id": 7, "vocab": [["a", -1e-2]]}`,
	"cut short":             `"normalizer": {"type": "Precompiled", "precompiled_charsmap": "/////w=="}`,
	"regular expression":    `"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "("}}`,
	"id 9":                  `"post_processor": {"type": "BertProcessing", "cls": ["x", 9], "sep": ["a", 0]}`,
}

func TestDamagedFilesAreErrors(t *testing.T) {
	for want, sections := range damaged {
		if _, err := tokenizer.Parse(file(sections)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", sections, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, sections := range damaged {
		f.Add(file(sections), "ab a\xff")
	}
	for _, sections := range []string{
		`"normalizer": {"type": "Sequence", "normalizers": [{"type": "NFKC"}, {"type": "Prepend", "prepend": "a"}]}`,
		`"pre_tokenizer": {"type": "Split", "behavior": "Removed", "pattern": {"Regex": "\\s+(?!b)"}}`,
		`"pre_tokenizer": {"type": "Metaspace", "prepend_scheme": "first"}, "decoder": {"type": "Metaspace"}`,
		`"post_processor": {"type": "RobertaProcessing", "cls": ["b", 1], "sep": ["a", 0]}`,
		`"added_tokens": [{"id": 4, "content": "b a", "lstrip": true, "single_word": true}]`,
		`"model": {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0], ["a", -1.5], ["ab", -2e0]]}`,
		`"model": {"type": "WordPiece", "unk_token": "b", "max_input_chars_per_word": 9}`,
	} {
		must(tokenizer.Parse(file(sections)))
		f.Add(file(sections), "ab a\xff")
	}
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		if tok, err := tokenizer.Parse(data); err == nil {
			checkUsable(t, tok, text)
		}
	})
}

// checkUsable checks what holds for any tokenizer that loads.
func checkUsable(t *testing.T, tok *tokenizer.Tokenizer, text string) {
	t.Helper()
	ids := tok.EncodePair(text, text, tokenizer.MaxLength(99)).IDs
	if slices.ContainsFunc(ids, func(id int) bool { return id < 0 || id >= tok.Size() }) {
		t.Errorf("got the ids %v from a vocabulary of %d", ids, tok.Size())
	}
	if decoded := tok.Decode(ids); !utf8.ValidString(decoded) {
		t.Errorf("decoded %q", decoded)
	}
}

func TestFilePaddingAndTruncationAreIgnored(t *testing.T) {
	data := file(`"truncation": {"max_length": 1}, "padding": {"strategy": {"Fixed": 8}}`)
	tok := must(tokenizer.Parse(append([]byte("\ufeff"), data...)))
	if got := spelt(tok, "abba"); got != "ab b a" {
		t.Errorf("got %s", got)
	}
	if id, _ := tok.ID(`é"`); id != 3 {
		t.Errorf("the escaped token has id %d", id)
	}
}

func TestWaysOfCuttingAPair(t *testing.T) {
	tok := must(tokenizer.Parse(file(`"decoder": null`)))
	for want, opt := range map[string]tokenizer.EncodeOption{
		"[0 0 0 2 1]": tokenizer.KeepEnd(),
		"[1 0 0 2 1]": tokenizer.CutOnly(1),
		"[1 1 0 0 0]": tokenizer.CutOnly(2),
	} {
		if got := tok.EncodePair("bbaa", "aaabb", tokenizer.MaxLength(5), opt); fmt.Sprint(got.IDs) != want || got.Dropped != 3 {
			t.Errorf("got %+v, want the ids %v", got, want)
		}
	}
}

func TestLowercaseSparesSpecialTokens(t *testing.T) {
	tok := must(tokenizer.Parse(file(`"added_tokens": [{"id": 4, "content": "[B]", "special": true}]`)))
	if got := spelt(tok, "AB[B]B", tokenizer.Lowercase()); got != "ab [B] b" {
		t.Errorf("got %s", got)
	}
}

// charMap returns a precompiled character map that replaces "x" by "ab".
func charMap() []byte {
	// The root's children are at 0x100, and the leaf's value one unit further on.
	trie := make([]uint32, 0x200)
	trie[0], trie[0x100^'x'], trie[0x100^'x'^1] = 0x100<<10, 1<<10|1<<8|'x', 1<<31|2
	data := must(binary.Append(binary.LittleEndian.AppendUint32(nil, 4*0x200), binary.LittleEndian, trie))
	return append(data, "?\x00ab\x00"...)
}

func fileWithCharMap(data []byte) []byte {
	encoded := base64.StdEncoding.EncodeToString(data)
	return file(`"normalizer": {"type": "Precompiled", "precompiled_charsmap": "` + encoded + `"}`)
}

func TestPrecompiledCharacterMap(t *testing.T) {
	if got := spelt(must(tokenizer.Parse(fileWithCharMap(charMap()))), "bxa"); got != "b ab a" {
		t.Errorf("got %s", got)
	}
}

func FuzzCharacterMap(f *testing.F) {
	f.Add(charMap(), "bx\u0301a\xff")
	f.Add([]byte("\x04\x00\x00\x00\xff\xff\xff\xff"), "x")
	f.Fuzz(func(t *testing.T, data []byte, text string) {
		if tok, err := tokenizer.Parse(fileWithCharMap(data)); err == nil {
			checkUsable(t, tok, text)
		}
	})
}

func TestSentencePieceMergesByScore(t *testing.T) {
	v := sentencePiece("bc", "ab", "▁a", "aa", "▁", "a", "b", "c")
	v.Prefix = []int{1}
	plain := must(tokenizer.New(v))
	v.TrimAfterControl, v.AddSpacePrefix = true, false
	trimming := must(tokenizer.New(v))
	for _, c := range [][2]string{
		{spelt(plain, ""), "<s>"},
		{spelt(plain, "abc abé"), "<s> ▁a bc ▁ ab <0xC3> <0xA9>"},
		{spelt(plain, "c<|end|> a"), "<s> ▁ c <|end|> ▁ ▁a"},
		{spelt(trimming, "aaa<|end|>\n a<s> a"), "<s> aa a <|end|> a <s> ▁a"},
		{spelt(trimming, "<s>", tokenizer.SpecialTokensAsText(), tokenizer.WithoutSpecialTokens()), "<0x3C> <0x73> <0x3E>"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestDecodeOptions(t *testing.T) {
	tok := must(tokenizer.New(sentencePiece("▁a")))
	const a, lead, tail = 259, 3 + 0xE2, 3 + 0x82
	for _, c := range [][2]string{
		{tok.Decode([]int{a, a}), "a a"},
		{tok.Decode([]int{a, a}, tokenizer.Continuation()), " a a"},
		{tok.Decode([]int{1, a, 2}), "<s> a<|end|>"},
		{tok.Decode([]int{1, a, 2, -1, 9999}, tokenizer.SkipSpecialTokens()), "a"},
		{tok.Decode([]int{lead, tail, a, tail, tail, lead}), "\ufffd a\ufffd\ufffd\ufffd"},
		{string(tok.TokenBytes(a)) + string(tok.TokenBytes(lead)) + string(tok.TokenBytes(9999)), " a\xe2"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestStreamedPiecesAreValidAndRoundTrip(t *testing.T) {
	tok := must(tokenizer.New(sentencePiece("▁a", "▁", "a")))
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		if strings.Contains(text, "▁") {
			t.Skip()
		}
		noise := rapid.SliceOf(rapid.IntRange(0, tok.Size())).Draw(t, "noise")
		decoder, joined := tok.NewDecoder(), ""
		for _, id := range slices.Concat(tok.Encode(text), noise) {
			piece := decoder.Next(id)
			if !utf8.ValidString(piece) {
				t.Fatalf("the piece %q is not UTF-8", piece)
			}
			joined += piece
		}
		if !strings.HasPrefix(joined, text) {
			t.Fatalf("got %q", joined)
		}
	})
}

func TestBadVocabulariesAreErrors(t *testing.T) {
	tokens := []string{"a"}
	for want, v := range map[string]tokenizer.Vocabulary{
		"no tokens":        {},
		"algorithm":        {Tokens: tokens},
		"0 scores":         {Tokens: tokens, Algorithm: tokenizer.Unigram},
		"2 types":          {Tokens: tokens, Types: make([]tokenizer.TokenType, 2)},
		"unknown token":    {Tokens: tokens, Algorithm: tokenizer.WordPiece},
		"newer conversion": {Tokens: tokens, Algorithm: tokenizer.ByteLevelBPE},
		"id 5":             {Tokens: tokens, Algorithm: tokenizer.ByteLevelBPE, PreTokenizer: "gpt-2", Prefix: []int{5}},
	} {
		if _, err := tokenizer.New(v); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
