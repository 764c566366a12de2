package loader_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestSentenceTransformersSettingsRuleTheTokenizer(t *testing.T) {
	saved := files{
		"vocab.txt": "[UNK]\n[CLS]\n[SEP]\na\nA\n", "modules.json": "[]",
		"tokenizer_config.json":     `{"do_lower_case": true}`,
		"sentence_bert_config.json": `{"tokenizer_args": {"do_lower_case": false}}`,
	}
	if got := must(open(t, saved.folder(t)).Tokenizer(t.Context())).Encode("A"); !slices.Equal(got, []int{1, 4, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestSanitizedChatIsRefusedByName(t *testing.T) {
	saved := readFolder(tinyLlama).with(files{"tokenizer_config.json": `{"sanitize_control_tokens": true}`})
	c := open(t, saved.folder(t))
	must(c.Tokenizer(t.Context()))
	_, err := c.ChatTemplate(t.Context())
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "sanitize_control_tokens") {
		t.Errorf("got %v", err)
	}
}
