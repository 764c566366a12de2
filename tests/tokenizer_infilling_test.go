package tests

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/loader"
	"github.com/wick/wick/tokenizer"
)

func TestInfillingMatchesAutoTokenizer(t *testing.T) {
	var cases []struct {
		Text             string
		Framed, Unframed []int
	}
	must(0, json.Unmarshal(must(os.ReadFile("testdata/infilling.json")), &cases))
	if len(cases) == 0 {
		t.Fatal("no cases")
	}
	dir := fileEdits{
		"tokenizer_config.json": map[string]any{"tokenizer_class": "CodeLlamaTokenizer", "eos_token": "</s>"},
	}.apply(t, "opticks") // whose embedding has a row for each token
	must(0, os.WriteFile(dir+"/tokenizer.json", readTokenizerData(t, "llama2.json.gz"), 0o666))
	folder := openCheckpoint(t, dir)
	saved := must(saveAsGGUF(t, folder))
	for name, checkpoint := range map[string]*loader.Checkpoint{"folder": folder, "GGUF": saved} {
		tok := must(checkpoint.Tokenizer(t.Context()))
		for _, c := range cases {
			framed, unframed := tok.Encode(c.Text), tok.EncodeSingle(c.Text, tokenizer.WithoutSpecialTokens()).IDs
			if !slices.Equal(framed, c.Framed) || !slices.Equal(unframed, c.Unframed) {
				t.Errorf("%s, %q:\n got %v and %v\nwant %v and %v", name, c.Text, framed, unframed, c.Framed, c.Unframed)
			}
			if least := tok.MinTokens(c.Text); least > len(unframed) {
				t.Errorf("%s, %q: MinTokens gives %d for %d ids", name, c.Text, least, len(unframed))
			}
		}
	}
}
