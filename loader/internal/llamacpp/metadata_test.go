package llamacpp

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/wick/wick/loader/internal/gguf"
)

func TestAKeyThatNeedsAMissingFeatureIsRefusedByName(t *testing.T) {
	check := func(arch, key string, value any) {
		m := sampleModel(arch)
		m.Metadata[samplingPrefix+"penalty_repeat"], m.Metadata[samplingPrefix+"top_p"] = float32(1.1), float32(0.9)
		m.Metadata[arch+".rope.scaling.type"] = "yarn"
		if arch == "bert" {
			m.Arrays[classifierName] = zeros(4)
		}
		if err := use(m); err != nil {
			t.Fatal(err)
		}
		m.Metadata[key] = value
		if err := use(m); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), key) {
			t.Errorf("%s = %v: got error %v", key, value, err)
		}
	}
	for _, arch := range []string{"llama", "qwen2", "qwen3", "gemma3", "phi3"} {
		check(arch, arch+".attention.causal", false)
	}
	for key, value := range (gguf.Metadata{
		"llama.nextn_predict_layers": uint32(1), "llama.embedding_length_out": uint32(2),
		"llama.attention.key_length_swa": uint32(2), "llama.attention.value_length_swa": uint32(2),
		"llama.rope.dimension_count_swa": uint32(2), "llama.rope.section_order": "xyzt",
		"llama.classifier_free_guidance": true, "llama.decision.labels": []string{"yes"},
		"llama.feed_forward_length": []uint32{4, 8}, "prism.hadamard.version": uint32(1),
		"llama.rope.scaling.yarn_ext_factor": float32(0.5),
		"general.sampling.mirostat":          int32(2), "general.sampling.xtc_probability": float32(0.5),
		"general.sampling.penalty_last_n": int32(64), "general.sampling.sequence": "top_p;penalties",
	}) {
		check("llama", key, value)
	}
	check("bert", "bert.attention.causal", true)
	check("bert", "bert.classifier.pooling_type", uint32(meanPooling))
	check("bert", "tokenizer.chat_template.rerank", "{query} {document}")
}

// The meanings are those of llama.cpp's common/common.cpp and src/llama-model.cpp, and of Ollama's llama/compat.
func TestKeysAreObeyed(t *testing.T) {
	const config, generation = "config.json", "generation_config.json"
	for _, c := range []struct {
		arch, file string
		keys       gguf.Metadata
		want       string
	}{
		{"llama", config, gguf.Metadata{"llama.attention.causal": true, "llama.attention.head_count": []uint32{2, 2}}, `"head_dim":2`},
		{"gemma3", config, gguf.Metadata{"gemma3." + windowKey: uint32(2), "gemma3." + patternKey: []uint32{0}}, `["full_attention"]`},
		{"gemma3", config, gguf.Metadata{"gemma3.rope.global.freq_base": float32(5)}, `"full_attention":{"rope_theta":5,`},
		{"gemma3", config, gguf.Metadata{"gemma3.attention.layer_norm_rms_epsilon": nil}, `"rope_theta":1000000,`},
		{"gemma3", config, gguf.Metadata{"gemma3.context_length": uint32(131072)}, `{"rope_theta":10000,"rope_type":"default"},"sl`},
		{"llama", config, gguf.Metadata{"llama.rope.scaling.type": "yarn", "llama.rope.scaling.beta_fast": float32(64)}, `"beta_fast":64`},
		{"bert", modulesFile, gguf.Metadata{"bert.pooling_type": uint32(1), "bert.normalize_embeddings": false}, `.Pooling"}]`},
		{"llama", generation, gguf.Metadata{tokenizerPrefix + "suppress_tokens": []int32{4, 99}}, `"suppress_tokens":[4]`},
		{"llama", generation, gguf.Metadata{tokenizerPrefix + "eos_token_ids": []int32{2, 5}}, `"eos_token_id":[2,5,8]`},
		{"llama", generation, gguf.Metadata{samplingPrefix + "top_k": int32(-1)}, `"top_k":0`},
		{"llama", generation, gguf.Metadata{
			samplingPrefix + "penalty_repeat": float32(2), samplingPrefix + "penalty_last_n": int32(0),
			samplingPrefix + "mirostat": int32(0), samplingPrefix + "xtc_probability": float32(0),
		}, `{"eos_token_id":[2,8]}`},
		{"llama", generation, gguf.Metadata{
			samplingPrefix + "sequence": "Top-K;temp", samplingPrefix + "top_k": int32(3), samplingPrefix + "temp": float32(0.5),
			samplingPrefix + "min_p": float32(0.1),
		}, `[2,8],"temperature":0.5,"top_k":3}`},
	} {
		m := sampleModel(c.arch)
		maps.Copy(m.Metadata, c.keys)
		m.repairOllama()
		if got, err := m.File(c.file); err != nil || !strings.Contains(string(got), c.want) {
			t.Errorf("%v: got %s, want %s; error %v", c.keys, got, c.want, err)
		}
	}
}

func TestOllamasLlama3GetsItsPreTokenizer(t *testing.T) {
	tokens := make([]string, 128010)
	for id := range tokens {
		tokens[id] = fmt.Sprint(id)
	}
	tokens[128006], tokens[128009] = "<|start_header_id|>", "<|eot_id|>"
	for pre, want := range map[any]string{nil: "llama-bpe 128009", "default": "llama-bpe 128009", "smaug-bpe": "smaug-bpe 128001"} {
		m, err := NewModel(gguf.Metadata{
			"general.architecture": "llama", tokenizerPrefix + "tokens": tokens, tokenizerPrefix + "pre": pre,
			tokenizerPrefix + "eos_token_id": uint32(128001),
		}, nil)
		if got := fmt.Sprint(m.Metadata[tokenizerPrefix+"pre"], " ", m.Metadata[tokenizerPrefix+"eos_token_id"]); err != nil || got != want {
			t.Errorf("%v: got %s, want %s; error %v", pre, got, want, err)
		}
	}
}

func TestOllamasCharacterMapIsDecoded(t *testing.T) {
	m := sampleModel("bert")
	m.Metadata[tokenizerPrefix+"precompiled_charsmap"] = strings.Split("AQID/w==", "")
	m.repairOllama()
	if got := charMap(m.fields(tokenizerPrefix)); string(got) != "\x01\x02\x03\xff" {
		t.Errorf("got %v", got)
	}
}
