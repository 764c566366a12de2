package llamacpp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/tokenizerfile"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
	"github.com/wick/wick/tokenizer"
)

func zeros(shape ...int) array.Array {
	size, _ := array.Size(dtype.F32, shape)
	return array.Array{DType: dtype.F32, Shape: shape, Data: make([]byte, size)}
}

// The choices are those of llama.cpp's quantiser, recorded by tests/reference/gguf_converted.py.
func TestMixesMatchLlamaCpp(t *testing.T) {
	var cases []struct {
		Architecture, Mix string
		Types             map[string]string // "width type"
	}
	data, _ := os.ReadFile("testdata/mixes.json")
	if err := json.Unmarshal(data, &cases); err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		arch, _ := findArchitecture(c.Architecture)
		mix, _ := FindMix(c.Mix)
		arrays := array.Set{}
		for name, want := range c.Types {
			var width int
			_, _ = fmt.Sscan(want, &width)
			name, _ = arch.weights.toTransformers(name)
			arrays[name] = zeros(2, width)
		}
		mix.Apply(arrays, RolesOf(arch.modelType))
		for name, a := range arrays {
			name, _ = arch.weights.toGGUF(name)
			if got := fmt.Sprint(a.Shape[1], a.DType); got != c.Types[name] {
				t.Errorf("%s %s %s: got %s, want %s", c.Architecture, c.Mix, name, got, c.Types[name])
			}
		}
	}
}

func TestMixesOfOtherModels(t *testing.T) {
	want := map[string]dtype.DType{
		"model.decoder.embed_tokens.weight":              dtype.Q6_K,
		"model.decoder.embed_positions.weight":           dtype.F32,
		"model.encoder.layers.0.fc2.weight":              dtype.Q6_K, // the last layer of its own stack
		"model.decoder.layers.0.fc2.weight":              dtype.Q4_K,
		"model.decoder.layers.3.self_attn.q_proj.weight": dtype.Q4_K,
		"quantizer.layers.0.codebook.embed_sum":          dtype.F32,
		"classifier.dense.weight":                        dtype.F32,
	}
	arrays := array.Set{"conv1.weight": zeros(2, 256, 256), "odd.weight": zeros(2, 48)}
	for name := range want {
		arrays[name] = zeros(2, 256)
	}
	want["conv1.weight"], want["odd.weight"] = dtype.F32, dtype.F32
	mix, _ := FindMix("Q4_K_M")
	mix.Apply(arrays, nil)
	for name, d := range want {
		if arrays[name].DType != d {
			t.Errorf("%s: got %v, want %v", name, arrays[name].DType, d)
		}
	}
}

func sampleModel(arch string) *Model {
	m := &Model{
		Metadata: gguf.Metadata{
			"general.architecture":      arch,
			"tokenizer.ggml.model":      "llama",
			"tokenizer.ggml.tokens":     []string{"<unk>", "<s>", "</s>", "▁", "a", "b", "ab", "▁a", "<|eot_id|>"},
			"tokenizer.ggml.scores":     []float32{0, 0, 0, -9, -9, -9, -1, -2, 0},
			"tokenizer.ggml.token_type": []int32{2, 3, 3, 1, 1, 1, 1, 1, 3},
		},
		Arrays: array.Set{embeddingName: zeros(9, 4), "blk.0.attn_q.weight": zeros(4, 4), "blk.0.attn_q.bias": zeros(4)},
	}
	for key, n := range map[string]uint32{
		"embedding_length": 4, "feed_forward_length": 4, "block_count": 1, "context_length": 8, "attention.head_count": 1,
	} {
		m.Metadata[arch+"."+key] = n
	}
	m.Metadata[arch+".attention.layer_norm_rms_epsilon"] = float32(1e-5)
	return m
}

// use asks for all that a checkpoint would, and returns the first error.
func use(m *Model) (first error) {
	_, first = m.Tokenizer()
	for _, name := range []string{"config.json", "generation_config.json", "tokenizer_config.json", modulesFile} {
		if _, err := m.File(name); first == nil && !errors.Is(err, fs.ErrNotExist) {
			first = err
		}
	}
	weights, err := m.Weights()
	for _, a := range weights {
		_, _ = a.Floats()
	}
	if first == nil {
		first = err
	}
	return first
}

func TestSentencePieceDefaults(t *testing.T) {
	m := sampleModel("llama")
	tok, err := m.Tokenizer()
	if err != nil {
		t.Fatal(err)
	}
	if got := tok.Encode("ab a"); !slices.Equal(got, []int{1, 3, 6, 7}) { // BOS, a space, and the better score first
		t.Errorf("got %v", got)
	}
	if got, _ := m.File("generation_config.json"); !bytes.Contains(got, []byte(`"eos_token_id":[2,8]`)) {
		t.Errorf("got %s", got)
	}
}

func TestDistilBERTGetsTokenTypes(t *testing.T) {
	m := sampleModel("bert")
	m.Arrays["token_embd_norm.weight"] = array.Vector([]float32{1, 2, 3, 4})
	weights, err := m.Weights()
	types := weights["bert.embeddings.token_type_embeddings.weight"]
	if values, _ := types.Floats(); err != nil || fmt.Sprint(types.Shape, values) != "[1 4] [0 0 0 0]" {
		t.Errorf("got %v %v, error %v", types.Shape, values, err)
	}
}

func TestWhatWouldChangeTheAnswersIsRefused(t *testing.T) {
	for cause, changes := range map[string]gguf.Metadata{
		"wick.settings is not a JSON":   {keptKey: "[1]"},
		`architecture "mamba"`:          {"general.architecture": "mamba"},
		"LoRA adapter":                  {"general.type": "adapter"},
		"expert_used_count is missing":  {"llama.expert_count": uint32(8)},
		"llama.block_count is missing":  {"llama.block_count": nil},
		"llama.block_count is more":     {"llama.block_count": uint32(1 << 30)},
		"head_count_kv asks for layers": {"llama.attention.head_count_kv": []int32{1, 2}},
		`"spiral", which is not`:        {"llama.rope.scaling.type": "spiral"},
		"heads of size 3":               {"llama.attention.key_length": uint32(3)},
		`tokenizer model "rwkv"`:        {"tokenizer.ggml.model": "rwkv"},
		`pre-tokenizer "novel"`:         {"tokenizer.ggml.model": "gpt2", "tokenizer.ggml.pre": "novel"},
	} {
		m := sampleModel("llama")
		maps.Copy(m.Metadata, changes)
		if err := use(m); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
	for name, cause := range map[string]string{"blk.0.ffn_gate_shexp.weight": "has no place", ropeFactors: "must hold 2 numbers"} {
		m := sampleModel("llama")
		m.Arrays[name] = zeros(4)
		if err := use(m); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got error %v, want %q", err, cause)
		}
	}
}

// No file may make the translation panic, or give an error of more than one line.
func FuzzModel(f *testing.F) {
	for _, arch := range architectures {
		var file bytes.Buffer
		m := sampleModel(arch.name)
		m.Arrays[ropeFactors], m.Arrays["output_norm.weight"] = zeros(2), zeros(4)
		m.Arrays["blk.1.attn_qkv.weight"], m.Metadata[samplingPrefix+"sequence"] = zeros(12, 4), "top_k;temp"
		m.Metadata[keptKey] = `{"generation_config.json": {"top_k": 3}, "modules.json": []}`
		if err := gguf.Write(&file, m.Metadata, m.Arrays); err != nil {
			f.Fatal(err)
		}
		f.Add(file.Bytes())
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		metadata, arrays, err := gguf.Parse(file)
		var m *Model
		if err == nil {
			m, err = NewModel(metadata, arrays)
		}
		if err == nil {
			err = use(m)
		}
		if strings.Contains(fmt.Sprint(err), "\n") {
			t.Errorf("got error %q", err)
		}
	})
}

// Whatever config.json and tokenizer.json hold, saving gives an error or a model with that tokenizer.
func FuzzExport(f *testing.F) {
	const bpe = `{"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}}`
	for modelType := range exportable {
		f.Add(`{"model_type": "`+modelType+`", "rope_scaling": {"rope_type": "yarn", "factor": 2}}`, bpe)
	}
	f.Add(`{"model_type": "gemma3", "text_config": null}`, bpe)
	f.Fuzz(func(t *testing.T, config, tokenizerJSON string) {
		read := func(name string) ([]byte, error) {
			if name != "tokenizer.json" {
				return nil, fs.ErrNotExist
			}
			return []byte(tokenizerJSON), nil
		}
		tok, err := tokenizer.Load(read, nil)
		if err != nil {
			return
		}
		settings, _ := tokenizerfile.ReadSettings(read, nil) // Load has done both.
		file, _ := settings.File()
		m, err := Export(Source{
			Config: []byte(config), Weights: array.Set{"model.embed_tokens.weight": zeros(3, 2)},
			Text: Text{Tokenizer: tok, File: file}, Warn: func(error) {},
		})
		if err != nil {
			return
		}
		if saved, err := m.Tokenizer(); err != nil || !slices.Equal(saved.Encode(probeText), tok.Encode(probeText)) {
			t.Errorf("error %v, or other ids", err)
		}
	})
}
