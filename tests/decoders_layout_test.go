package tests

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// renamedWeights serves a source's weights under other names.
type renamedWeights struct {
	source    nn.Source
	originals map[string]string
}

func renameWeights(source nn.Source, pairs ...string) renamedWeights {
	r := renamedWeights{source, map[string]string{}}
	for _, name := range source.Names() {
		r.originals[strings.NewReplacer(pairs...).Replace(name)] = name
	}
	return r
}

func (r renamedWeights) Names() []string { return slices.Collect(maps.Keys(r.originals)) }

func (r renamedWeights) Tensor(name string, dev *device.Device) (*tensor.Tensor, error) {
	return r.source.Tensor(r.originals[name], dev)
}

func TestDecoderLayouts(t *testing.T) {
	for _, layout := range []struct {
		name, checkpoint, from, to string
		head                       string // a weight that is also stored as lm_head.weight
		wrapped                    bool   // the config is the text half of a larger one
	}{
		{name: "tied, with both", checkpoint: "tiny-llama", head: "model.embed_tokens.weight"},
		{name: "tied, with the head alone", checkpoint: "tiny-llama", from: "model.embed_tokens", to: "lm_head"},
		{name: "no prefix", checkpoint: "tiny-llama", from: "model."},
		{name: "gpt2 with no prefix", checkpoint: "tiny-gpt2", from: "transformer."},
		{name: "gpt2 with a head", checkpoint: "tiny-gpt2", head: "transformer.wte.weight"},
		{name: "beside vision, 4", checkpoint: "tiny-gemma3", from: "model.", to: "language_model.model.", wrapped: true},
		{name: "beside vision, 5", checkpoint: "tiny-gemma3", from: "model.", to: "model.language_model.", wrapped: true},
	} {
		t.Run(layout.name, func(t *testing.T) {
			c := decoderCaseNamed(layout.checkpoint)
			config, source := c.files(t)
			weights := renameWeights(source, layout.from, layout.to)
			if layout.head != "" {
				weights.originals["lm_head.weight"] = layout.head
			}
			if layout.wrapped {
				config = map[string]any{"model_type": "gemma3", "text_config": config}
			}
			c.openWith(t, config, weights, device.CPU()).CheckOnePass(t)
		})
	}
}

func TestDecoderWeightsThatDoNotFit(t *testing.T) {
	for _, bad := range []struct {
		checkpoint string
		changes    map[string]any
		from, to   string
		want       string
	}{
		{checkpoint: "tiny-llama", changes: map[string]any{"tie_word_embeddings": false}, want: "lm_head.weight is missing"},
		{checkpoint: "tiny-llama", changes: map[string]any{"num_hidden_layers": 1000}, want: "model.layers.2."},
		{checkpoint: "tiny-llama", changes: map[string]any{"vocab_size": 1 << 24, "hidden_size": 1 << 20}, want: "has shape [320 64]"},
		{checkpoint: "tiny-llama", from: "layers.1.mlp.up_proj", to: "layers.1.mlp.w3", want: "near matches: model.layers.1.mlp."},
		{checkpoint: "tiny-phi3", changes: map[string]any{"num_key_value_heads": 4}, want: "qkv_proj.weight has shape [128 64]"},
		{checkpoint: "tiny-gemma3", changes: map[string]any{"hidden_size": 1 << 20}, want: "has shape [320 64]"},
		{checkpoint: "tiny-gpt2", changes: map[string]any{"n_embd": 1 << 18}, want: "has shape [512 32]"},
	} {
		config, weights := decoderCase{Checkpoint: bad.checkpoint, Changes: bad.changes}.files(t)
		_, err := loadDecoder(config, renameWeights(weights, bad.from, bad.to), device.CPU(), 0)
		if err == nil || !strings.Contains(err.Error(), bad.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s with %v: got %v, want one line with %q", bad.checkpoint, bad.changes, err, bad.want)
		}
	}
}
