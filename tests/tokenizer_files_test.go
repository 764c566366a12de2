package tests

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/tokenizer"
)

// An autoTokenizerResult is what reference/tokenizer_files.py records of AutoTokenizer.
type autoTokenizerResult struct {
	Files map[string]json.RawMessage // the JSON itself, or the name of a file in testdata
	tokenizerDigests
	Plain   string            // the first text, decoded without special tokens
	Special map[string]string // by role
}

func autoTokenizerReference(tb testing.TB, group string) (texts []string, want map[string]autoTokenizerResult) {
	var record struct {
		Texts      []string // these come before the seeded ones,
		Count      int      // of which there are this many
		Tokenizers map[string]autoTokenizerResult
	}
	must(0, json.Unmarshal(readTokenizerData(tb, group+".json.gz"), &record))
	if len(record.Tokenizers) == 0 {
		tb.Fatal("no tokenizers are recorded")
	}
	texts, _ = tokenizerReference(tb, "tiny")
	return slices.Concat(record.Texts, texts[:record.Count]), record.Tokenizers
}

func (r autoTokenizerResult) contents(tb testing.TB) map[string][]byte {
	files := map[string][]byte{}
	for name, data := range r.Files {
		var stored string
		if files[name] = data; json.Unmarshal(data, &stored) == nil {
			files[name] = readTokenizerData(tb, stored)
		}
	}
	return files
}

func (r autoTokenizerResult) check(t *testing.T, tok *tokenizer.Tokenizer, texts []string) {
	t.Helper()
	if got := digestTokenizer(tok, texts); got != r.tokenizerDigests {
		t.Errorf("\n got %+v\nwant %+v", got, r.tokenizerDigests)
	}
	if got := tok.Decode(tok.Encode(texts[0]), tokenizer.SkipSpecialTokens()); got != r.Plain {
		t.Errorf("without special tokens: got %q, want %q", got, r.Plain)
	}
}

// checkModel also asks a template for each special token.
func (r autoTokenizerResult) checkModel(t *testing.T, name string, texts []string) {
	t.Helper()
	checkpoint := must(loader.Open(t.Context(), name))
	defer checkpoint.Close()
	tok, err := checkpoint.Tokenizer(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	r.check(t, tok, texts)
	for _, role := range append(slices.Collect(maps.Keys(r.Special)), "bos_token", "eos_token", "pad_token") {
		template := must(checkpoint.ParseChatTemplate(t.Context(), "{{ "+role+" }}"))
		got := must(template.Render([]tokenizer.Message{{Role: "user"}}, tokenizer.ChatOptions{}))
		if got != r.Special[role] {
			t.Errorf("%s: got %q, want %q", role, got, r.Special[role])
		}
	}
}

func TestTokenizerFilesMatchAutoTokenizer(t *testing.T) {
	texts, recorded := autoTokenizerReference(t, "folders")
	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for name, data := range want.contents(t) {
				must(0, os.WriteFile(filepath.Join(dir, name), data, 0o666))
			}
			want.checkModel(t, dir, texts)
		})
	}
}

func TestRealTokenizersMatchAutoTokenizer(t *testing.T) {
	requireRealModels(t)
	texts, recorded := autoTokenizerReference(t, "published")
	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want.checkModel(t, name, texts)
		})
	}
}

func TestRealTokenizersWithoutTokenizerJSON(t *testing.T) {
	requireRealModels(t)
	texts, recorded := autoTokenizerReference(t, "older")
	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkpoint := must(loader.Open(t.Context(), name))
			defer checkpoint.Close()
			tok, err := tokenizer.Load(func(file string) ([]byte, error) {
				if file == "tokenizer.json" {
					return nil, fs.ErrNotExist
				}
				return checkpoint.ReadFile(t.Context(), file)
			}, nil)
			if err != nil {
				t.Fatal(err)
			}
			want.check(t, tok, texts)
		})
	}
}
