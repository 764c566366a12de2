package tests

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/tokenizer"
)

// tokenizerDigests are what reference/tokenizer_ids.py records of one tokenizer: a digest for each thousand texts.
type tokenizerDigests struct{ IDs, Decoded, Pairs, Offsets string }

func readTokenizerData(tb testing.TB, name string) []byte {
	tb.Helper()
	f, err := os.Open("testdata/tokenizer/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	defer f.Close()
	var r io.Reader = f
	if strings.HasSuffix(name, ".gz") {
		if r, err = gzip.NewReader(f); err != nil {
			tb.Fatal(err)
		}
	}
	data, err := io.ReadAll(r)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func tinyTokenizer(tb testing.TB, name string) *tokenizer.Tokenizer {
	tb.Helper()
	tok, err := tokenizer.Parse(readTokenizerData(tb, name+".json.gz"))
	if err != nil {
		tb.Fatal(err)
	}
	return tok
}

func tokenizerReference(t testing.TB, group string) (texts []string, want map[string]tokenizerDigests) {
	var groups map[string]map[string]tokenizerDigests
	for name, into := range map[string]any{"texts.json.gz": &texts, "digests.json": &groups} {
		if err := json.Unmarshal(readTokenizerData(t, name), into); err != nil {
			t.Fatal(err)
		}
	}
	if len(texts) < 10_000 || len(groups[group]) == 0 {
		t.Fatalf("%d texts and %d tokenizers are recorded", len(texts), len(groups[group]))
	}
	return texts, groups[group]
}

func digestTokenizer(tok *tokenizer.Tokenizer, texts []string) tokenizerDigests {
	digests := func(lines []string) string {
		var sums []string
		for block := range slices.Chunk(lines, 1000) {
			sums = append(sums, fmt.Sprintf("%.5x", sha256.Sum256([]byte(strings.Join(block, "\n")))))
		}
		return strings.Join(sums, " ")
	}
	var ids, decoded, pairs, offsets []string
	for _, text := range texts {
		encoded := tok.Encode(text)
		ids, decoded = append(ids, fmt.Sprint(encoded)), append(decoded, tok.Decode(encoded))
		var places []byte
		for _, o := range tok.EncodeSingle(text, tokenizer.Offsets()).Offsets {
			places = fmt.Appendf(places, "%d %d %d,", o.Start, o.End, o.Word)
		}
		offsets = append(offsets, string(places))
	}
	for i := range len(texts) / 10 {
		pair := tok.EncodePair(texts[i], texts[len(texts)/10+i], tokenizer.MaxLength(24))
		pairs = append(pairs, fmt.Sprint(pair.IDs)+fmt.Sprint(pair.SegmentIDs))
	}
	return tokenizerDigests{digests(ids), digests(decoded), digests(pairs), digests(offsets)}
}

func TestTokenizersMatchHuggingFace(t *testing.T) {
	texts, recorded := tokenizerReference(t, "tiny")
	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got := digestTokenizer(tinyTokenizer(t, name), texts); got != want {
				t.Errorf("\n got %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestRealTokenizersMatchHuggingFace(t *testing.T) {
	requireRealModels(t)
	texts, recorded := tokenizerReference(t, "published")
	for name, want := range recorded {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkpoint, err := loader.Open(t.Context(), name)
			if err != nil {
				t.Fatal(err)
			}
			defer checkpoint.Close()
			tok, err := tokenizer.Parse(must(checkpoint.ReadFile(t.Context(), "tokenizer.json")))
			if err != nil {
				t.Fatal(err)
			}
			if got := digestTokenizer(tok, texts); got != want {
				t.Errorf("\n got %+v\nwant %+v", got, want)
			}
		})
	}
}

// BenchmarkTokenizeOneWord shows that time is linear in the input: the MB/s of its two sizes should be alike.
func BenchmarkTokenizeOneWord(b *testing.B) {
	units := map[string]string{"letters": "there", "spaces": " ", "marks": "\u0301\u0316"}
	for _, name := range []string{"qwen", "llama2", "bert", "unigram"} {
		tok := tinyTokenizer(b, name)
		for kind, unit := range units {
			for _, size := range []int{1 << 16, 1 << 20} {
				word := strings.Repeat(unit, size/len(unit))
				b.Run(fmt.Sprintf("%s/%s/%d", name, kind, size), func(b *testing.B) {
					b.SetBytes(int64(len(word)))
					for b.Loop() {
						tok.Encode(word)
					}
				})
			}
		}
	}
}
