package tokenizer_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/wick/wick/tokenizer"
)

// Agreement with AutoTokenizer is tested in tests/tokenizer_files_test.go.

// A folder has the contents of a model's files, by name.
type folder map[string]string

func (f folder) read(name string) ([]byte, error) {
	if text, ok := f[name]; ok {
		return []byte(text), nil
	}
	return nil, fs.ErrNotExist
}

func (f folder) load() (*tokenizer.Tokenizer, error) { return tokenizer.Load(f.read, nil) }

func (f folder) with(name, text string) folder {
	f = maps.Clone(f)
	f[name] = text
	return f
}

func (f folder) without(name string) folder {
	f = maps.Clone(f)
	delete(f, name)
	return f
}

const settingsFile = "tokenizer_config.json"

var (
	wordList = folder{
		"config.json": `{"model_type": "bert"}`,
		"vocab.txt":   "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\n##b\n",
	}
	vocabAndMerges = folder{
		"config.json": `{"model_type": "gpt2"}`,
		"vocab.json":  `{"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġb": 4}`,
		"merges.txt":  "#version: 0.2\na b\nĠ b\n",
	}
	trained = folder{"config.json": `{"model_type": "llama"}`, "tokenizer.model": sentencePieceModel(bpeModel)}
)

// The values of SentencePiece's model_type.
const unigramModel, bpeModel, wordModel = 1, 2, 3

// sentencePieceModel returns a small tokenizer.model.
func sentencePieceModel(modelType uint64) string {
	nested := func(to []byte, field protowire.Number, message []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(to, field, protowire.BytesType), message)
	}
	integer := func(to []byte, field protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(to, field, protowire.VarintType), value)
	}
	const normal, unknown, control, userDefined = 1, 2, 3, 4
	kinds := []uint64{unknown, control, control, userDefined, normal, normal, normal, normal, normal}
	var model []byte
	for id, token := range []string{"<unk>", "<s>", "</s>", "<x>", "ab", "▁b", "▁", "a", "b"} {
		piece := protowire.AppendTag(nested(nil, 1, []byte(token)), 2, protowire.Fixed32Type)
		piece = protowire.AppendFixed32(piece, math.Float32bits(-float32(id)))
		model = nested(model, 1, integer(piece, 3, kinds[id]))
	}
	return string(nested(nested(model, 2, integer(nil, 3, modelType)), 3, nested(nil, 1, []byte("identity"))))
}

func TestListsAsEditorsSaveThem(t *testing.T) {
	for form, save := range map[string]func(string) string{
		"clean":           func(text string) string { return text },
		"CRLF":            func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"byte-order mark": func(text string) string { return "\ufeff" + text },
		"no last newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"blank lines":     func(text string) string { return text + "\n\n" },
		"trailing spaces": func(text string) string { return strings.ReplaceAll(text, "\n", " \n") },
		"no version":      func(text string) string { return strings.TrimPrefix(text, "#version: 0.2\n") },
	} {
		for want, clean := range map[string]folder{"[2 5 7 6 3]": wordList, "[3 4]": vocabAndMerges} {
			saved := folder{}
			for name, text := range clean {
				saved[name] = save(text)
			}
			if tok, err := saved.load(); err != nil || fmt.Sprint(tok.Encode("ab b")) != want {
				t.Errorf("%s: the ids are not %s; the error is %v", form, want, err)
			}
		}
	}
}

func TestDamagedFoldersNameTheCause(t *testing.T) {
	model := trained["tokenizer.model"]
	for want, f := range map[string]folder{
		"vocab.txt is not UTF-8":                    wordList.with("vocab.txt", "\xff\xfe[\x00"),
		`no line with the unknown token "[UNK]"`:    wordList.with("vocab.txt", "a\n"),
		"merges.txt is not UTF-8":                   vocabAndMerges.with("merges.txt", "a\x00 \x00b\x00"),
		"merges.txt is empty":                       vocabAndMerges.with("merges.txt", ""),
		`token "a" cannot be "0.5"`:                 vocabAndMerges.with("vocab.json", `{"a": 0.5}`),
		"line 2 of merges.txt":                      vocabAndMerges.with("merges.txt", "a b\nĠ"),
		"merges.txt with vocab.json":                vocabAndMerges.with("merges.txt", "b a\n"),
		"vocab.json lacks its merges.txt":           vocabAndMerges.without("merges.txt"),
		"vocab.json is not a JSON object":           vocabAndMerges.with("vocab.json", `{"a": 0`),
		"set tokenizer_class":                       vocabAndMerges.without("config.json"),
		"tokenizer.model: this is not a whole":      trained.with("tokenizer.model", model[:len(model)/2]),
		"nor is there a tokenizer.model":            trained.without("tokenizer.model"),
		"do_lower_case cannot be of type string":    wordList.with(settingsFile, `{"do_lower_case": "yes"}`),
		"truncation_side must be left or right":     wordList.with(settingsFile, `{"truncation_side": "up"}`),
		"special_tokens_map.json: pad_token":        wordList.with("special_tokens_map.json", `{"pad_token": 0}`),
		"added_tokens.json: the contents cannot be": wordList.with("added_tokens.json", `["x"]`),
	} {
		if _, err := f.load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestForeignVocabulariesAreRefusedByName(t *testing.T) {
	for want, f := range map[string]folder{
		"tiktoken":              trained.with("tokenizer.model", "IQ== 0\nIg== 1\n"),
		"tekken.json":           trained.without("tokenizer.model").with("tekken.json", "{}"),
		"whole words":           trained.with("tokenizer.model", sentencePieceModel(wordModel)),
		"NovelTokenizer":        trained.with(settingsFile, `{"tokenizer_class": "NovelTokenizer"}`),
		"BertJapaneseTokenizer": wordList.with(settingsFile, `{"tokenizer_class": "BertJapaneseTokenizer"}`),
	} {
		if _, err := f.load(); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", want, err)
		}
	}
}

func TestOverridesOutrankTheSettings(t *testing.T) {
	f := wordList.with(settingsFile, `{"do_lower_case": true}`)
	tok := must(tokenizer.Load(f.read, map[string]json.RawMessage{"do_lower_case": []byte("false")}))
	if got := spelt(tok, "A a"); got != "[CLS] [UNK] a [SEP]" {
		t.Errorf("got %s", got)
	}
}

func TestTruncationSideOutranksTheFile(t *testing.T) {
	f := folder{"tokenizer.json": string(file(`"truncation": {"direction": "Left", "max_length": 9}`))}
	for settings, want := range map[string]string{`{}`: "a", `{"truncation_side": "right"}`: "b"} {
		if got := spelt(must(f.with(settingsFile, settings).load()), "ba", tokenizer.MaxLength(1)); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}

func checkFolder(t *testing.T, f folder) {
	t.Helper()
	if tok, err := f.load(); err == nil {
		checkUsable(t, tok, " ab b<x> <s>é\xff [MASK] .")
	}
}

func FuzzLists(f *testing.F) {
	f.Add(wordList["vocab.txt"], vocabAndMerges["vocab.json"], vocabAndMerges["merges.txt"])
	f.Add("[UNK]\r\n\n[UNK]", `{"\u0061": 7, "": 0, "aa": 7}`, "a a\r\n\n")
	f.Fuzz(func(t *testing.T, words, vocab, merges string) {
		checkFolder(t, wordList.with("vocab.txt", words))
		checkFolder(t, vocabAndMerges.with("vocab.json", vocab).with("merges.txt", merges))
	})
}

func FuzzSentencePieceModel(f *testing.F) {
	for _, modelType := range []string{"llama", "gemma", "xlm-roberta", "camembert", "t5", "albert", "deberta-v2"} {
		f.Add(sentencePieceModel(unigramModel), modelType)
		f.Add(sentencePieceModel(bpeModel), modelType)
	}
	f.Fuzz(func(t *testing.T, model, modelType string) {
		checkFolder(t, folder{"tokenizer.model": model, "config.json": fmt.Sprintf(`{"model_type": %q}`, modelType)})
	})
}

func FuzzSideFiles(f *testing.F) {
	f.Add(`{"added_tokens_decoder": {"4": {"content": "<x>", "lstrip": true}}, "add_bos_token": true}`, `{}`, `{}`)
	f.Add(`{"extra_special_tokens": {"image": "<x>"}, "bos_token": null}`, `{"pad_token": {"content": "b"}}`, `{}`)
	f.Add(`{"clean_up_tokenization_spaces": true}`, `{"additional_special_tokens": ["<x>", null]}`, `{"<x>": 9}`)
	f.Add(`{"tokenizer_class": "T5Tokenizer", "extra_ids": 2, "truncation_side": "left"}`, `null`, `{"": -1}`)
	f.Fuzz(func(t *testing.T, settings, special, added string) {
		whole := folder{"tokenizer.json": string(file(`"decoder": null`))}
		for _, base := range []folder{wordList, vocabAndMerges, trained, whole} {
			base = base.with(settingsFile, settings).with("special_tokens_map.json", special)
			checkFolder(t, base.with("added_tokens.json", added))
		}
	})
}
