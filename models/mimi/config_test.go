package mimi

import (
	"strings"
	"testing"
)

func TestConfigFrames(t *testing.T) {
	for settings, want := range map[string]int{
		``:                      1920,
		`, "frame_rate": 12.5`:  1920,
		`, "frame_rate": 25`:    960,
		`, "_frame_rate": 6.25`: 3840,
		`, "_frame_rate": null, "upsampling_ratios": null, "head_dim": null, "rope_scaling": null`: 1920,
	} {
		c, err := ParseConfig([]byte(`{"model_type": "mimi"` + settings + `}`))
		if err != nil || c.hop*c.stride != want || c.resamples() != (want != 960) {
			t.Errorf("%s: got %+v, %v; want frames of %d", settings, c, err, want)
		}
	}
}

func TestConfigRefusals(t *testing.T) {
	for setting, want := range map[string]string{
		`"model_type": "encodec"`:                     "model_type",
		`"use_causal_conv": false`:                    "use_causal_conv",
		`"pad_mode": "reflect"`:                       "pad_mode",
		`"trim_right_ratio": 0.5`:                     "trim_right_ratio",
		`"audio_channels": 2`:                         "audio_channels",
		`"rope_parameters": {"rope_type": "dynamic"}`: "rope_type",
		`"rope_scaling": {"type": "linear"}`:          "factor",
		`"hidden_act": "mish"`:                        "hidden_act",
		`"upsampling_ratios": [8, 0]`:                 "upsampling_ratios",
		`"upsampling_ratios": [256, 256, 256, 256]`:   "upsampling_ratios",
		`"frame_rate": 1000`:                          "frame_rate",
		`"frame_rate": -1`:                            "frame_rate",
		`"compress": 0`:                               "compress",
		`"num_attention_heads": 0`:                    "num_attention_heads",
		`"num_key_value_heads": 3`:                    "num_key_value_heads",
		`"num_semantic_quantizers": 32`:               "num_semantic_quantizers",
		`"hidden_size": "512"`:                        "hidden_size",
	} {
		_, err := ParseConfig([]byte(`{"model_type": "mimi", ` + setting + `}`))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that names %s", setting, err, want)
		}
	}
}
