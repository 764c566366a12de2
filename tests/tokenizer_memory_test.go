package tests

import (
	"runtime"
	"strings"
	"testing"
)

// The measure is all that is allocated, garbage included, beyond the ids that are returned.
func TestEncodingTakesLittleMemory(t *testing.T) {
	const size, mostPerByte = 1 << 16, 56
	for _, name := range []string{"qwen", "roberta", "llama2", "gemma", "bert", "unigram-bytes", "classic", "splits"} {
		tok := tinyTokenizer(t, name)
		for _, unit := range []string{"there", " ", "\u0301\u0316", "é", "e\u0301", "語", "a,1 "} {
			text := strings.Repeat(unit, size/len(unit))
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			ids := tok.Encode(text)
			runtime.ReadMemStats(&after)
			perByte := (int(after.TotalAlloc-before.TotalAlloc) - 8*len(ids)) / size
			if perByte > mostPerByte {
				t.Errorf("%s takes %d bytes for each byte of a run of %q", name, perByte, unit)
			}
		}
	}
}

func BenchmarkTokenizeTexts(b *testing.B) {
	texts, _ := tokenizerReference(b, "tiny")
	texts = texts[:1000]
	for _, name := range []string{"qwen", "llama2", "bert", "unigram"} {
		tok := tinyTokenizer(b, name)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(strings.Join(texts, ""))))
			for b.Loop() {
				for _, text := range texts {
					tok.Encode(text)
				}
			}
		})
	}
}
