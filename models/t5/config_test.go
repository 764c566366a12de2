package t5

import (
	"strings"
	"testing"
)

func TestOnlyTheFirstT5ScalesItsHead(t *testing.T) {
	for config, want := range map[string]bool{
		`{"model_type": "t5"}`:                                 true,
		`{"model_type": "t5", "tie_word_embeddings": false}`:   false,
		`{"model_type": "t5", "scale_decoder_outputs": false}`: false,
		`{"model_type": "mt5"}`:                                false,
	} {
		if c, err := ParseConfig([]byte(config)); err != nil || c.scaled != want {
			t.Errorf("%s: got %+v and %v", config, c, err)
		}
	}
}

func TestImpossibleSettingsAreRefusedByName(t *testing.T) {
	for key, value := range map[string]string{
		"feed_forward_proj": `"gated-mish"`, "num_decoder_layers": "0", "d_kv": `"64"`, "decoder_start_token_id": "-1",
		"relative_attention_num_buckets": "2", "relative_attention_max_distance": "16",
		"architectures": `["T5EncoderModel"]`,
	} {
		_, err := ParseConfig([]byte(`{"model_type": "t5", "` + key + `": ` + value + "}"))
		if err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}
