package tests

import (
	"strings"
	"testing"

	"github.com/wick/wick/tokenizer"
)

func TestMinTokensIsNeverTooHigh(t *testing.T) {
	texts, recorded := tokenizerReference(t, "tiny")
	texts = texts[:1500]
	// Runs of what some stage drops, shrinks or fuses.
	for _, unit := range []string{
		" ", "\n", "\u3000", "\x00", "\xff", "\u0301", "\u212a", "\u1fbe\u0308\u0301", "\u1100\u1161\u11a8", "\U000e0100",
		"<unk>", "<|endoftext|>", "▁", "a", " the", "e\u0301",
	} {
		run := strings.Repeat(unit, 500)
		texts = append(texts, run, "<|end|>"+run, run+"<mask>", "SEEN"+run)
	}
	for name := range recorded {
		tok := tinyTokenizer(t, name)
		for _, text := range texts {
			plain := tok.Encode(text, tokenizer.WithoutSpecialTokens())
			asText := tok.Encode(text, tokenizer.WithoutSpecialTokens(), tokenizer.SpecialTokensAsText())
			if bound, fewest := tok.MinTokens(text), min(len(plain), len(asText)); bound > fewest {
				t.Fatalf("%s: %.40q has %d tokens, and a bound of %d", name, text, fewest, bound)
			}
		}
	}
}

func TestMinTokensRulesOutHugePrompts(t *testing.T) {
	for _, name := range []string{"qwen", "llama3", "roberta", "llama2", "phi3", "mistral", "gemma"} {
		tok := tinyTokenizer(t, name)
		for _, unit := range []string{"a", "語", "e\u0301", "1 "} {
			text := strings.Repeat(unit, 2<<20/len(unit))
			if bound := tok.MinTokens(text); bound < 8192 {
				t.Errorf("%s: 2 MB of %q have a bound of %d", name, unit, bound)
			}
		}
		if allocations := testing.AllocsPerRun(10, func() { tok.MinTokens("cafe\u0301 au lait") }); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}
