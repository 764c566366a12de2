package tokenizer

import (
	"strings"
	"testing"
)

func TestEveryWordRuleKeepsAllTheText(t *testing.T) {
	const text = "It's HTTPServer's 12345 año,  世界!\r\n\n\t😀 \xff "
	for _, rule := range wordRules {
		words := []string{text}
		for _, split := range rule.splitters() {
			var finer []string
			for _, word := range words {
				finer = append(finer, split(word, false)...)
			}
			words = finer
		}
		if got := fromByteAlphabet(strings.Join(words, ""), false); got != text || len(words) < 8 {
			t.Errorf("%s: got %q", rule.names, words)
		}
	}
}
