package tokenizer

import (
	"strings"
	"testing"
)

func TestEveryWordRuleKeepsAllTheText(t *testing.T) {
	const text = "It's HTTPServer's 12345 año,  世界!\r\n\n\t😀 \xff "
	for _, rule := range wordRules {
		if rule.names == "whitespace" { // which is there to drop some
			continue
		}
		var words []string
		chain(rule.splitters(), func(word stretch, _ bool) { words = append(words, word.text) })(traced(text), false)
		if got := strings.ReplaceAll(strings.Join(words, ""), spaceMark, ""); got != text || len(words) < 3 {
			t.Errorf("%s: got %q", rule.names, words)
		}
	}
}
