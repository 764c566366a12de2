package llamacpp

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/loader/internal/gguf"
)

// converted reads a file of llama.cpp's converter, after a change. Package tests compares these with transformers.
func converted(t *testing.T, name string, change func(m *Model)) *Model {
	data, _ := os.ReadFile("../../../tests/testdata/gguf/converted/" + name + ".gguf")
	metadata, arrays, err := gguf.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	change(&Model{Metadata: metadata, Arrays: arrays})
	m, err := NewModel(metadata, arrays)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func rename[V any](table map[string]V, from, to string) {
	table[to] = table[from]
	delete(table, from)
}

// The changes are those of Ollama's converter, from a reading of its source.
func TestOllamasFilesBecomeLlamaCpps(t *testing.T) {
	for name, change := range map[string]func(m *Model){
		"tiny-gemma4-moe": func(m *Model) {
			m.Arrays["a.blk.0.ln1.weight"], m.Arrays["mm.input_projection.weight"] = zeros(2), zeros(2, 2)
			rename(m.Arrays, "blk.1.ffn_down_exps.scale", "blk.1.ffn_gate_inp.per_expert_scale")
		},
		"tiny-mistral3": func(m *Model) {
			m.Arrays["v.encoder_norm.weight"] = zeros(2)
			rename(m.Metadata, "mistral3."+queryGrowthKey, "mistral3.rope.scaling_beta")
			rename(m.Metadata, "mistral3."+yarnDampingKey, "mistral3.rope.scaling.mscale_all_dim")
		},
	} {
		describe := func(m *Model) string {
			config, configErr := m.File("config.json")
			weights, err := m.Weights()
			if configErr != nil || err != nil {
				t.Fatal(name, configErr, err)
			}
			return fmt.Sprint(string(config), slices.Sorted(maps.Keys(weights)))
		}
		got, want := describe(converted(t, name, change)), describe(converted(t, name, func(*Model) {}))
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestMislabelledVocabulariesAreMended(t *testing.T) {
	for _, c := range []struct{ file, key, stated, want string }{
		{"tiny-gemma4", "model", "llama", "gemma4"},
		{"tiny-mistral3", "pre", "default", "tekken"},
		{"tiny-smollm3", "pre", "smaug-bpe", "llama-bpe"},
	} {
		m := converted(t, c.file, func(m *Model) {
			m.Metadata[tokenizerPrefix+c.key], m.Arrays["v.norm.weight"] = c.stated, zeros(2)
		})
		if got := m.Metadata[tokenizerPrefix+c.key]; got != c.want {
			t.Errorf("%s: got %v, want %s", c.file, got, c.want)
		}
	}
}

func TestWhatGemmaLacksIsRefused(t *testing.T) {
	for key, value := range map[string]any{
		"gemma2.rope.freq_base_swa":               float32(500),
		"gemma4.attention.value_length_swa":       uint32(8),
		"gemma4.rope.dimension_count_swa":         uint32(8),
		"gemma4.attention.head_count_kv":          []int32{1, 1},
		"gemma4.feed_forward_length":              []int32{32, 64, 32, 32, 64, 64, 64},
		"gemma4.attention.sliding_window_pattern": slices.Repeat([]bool{true}, 7),
	} {
		arch, _, _ := strings.Cut(key, ".")
		m := converted(t, "tiny-"+arch, func(m *Model) { m.Metadata[key] = value })
		if err := use(m); !strings.Contains(fmt.Sprint(err), key) {
			t.Errorf("got error %v, want one about %s", err, key)
		}
	}
}
