package llamacpp

import (
	"slices"

	"github.com/wick/wick/loader/internal/gguf"
)

// ollamaGemmaKeys are written by Ollama's converter and not by llama.cpp's.
var ollamaGemmaKeys = []string{
	"gemma3.rope.global.freq_base", "gemma3.rope.local.freq_base", "gemma3.mm.tokens_per_image",
	tokenizerPrefix + "add_padding_token", tokenizerPrefix + "add_unknown_token",
}

// gemmaTemplate is Gemma 3's chat format, which Ollama keeps outside the file. A system message opens the first turn.
const gemmaTemplate = `{{ bos_token }}
{%- for message in messages %}
	{%- if loop.first or messages[loop.index0 - 1].role != 'system' %}
		{{- '<start_of_turn>' + ('model' if message.role == 'assistant' else 'user') + '\n' }}
	{%- endif %}
	{%- if message.role == 'system' %}
		{{- message.content + '\n\n' }}
	{%- else %}
		{{- message.content | trim + '<end_of_turn>\n' }}
	{%- endif %}
{%- endfor %}
{%- if add_generation_prompt %}{{ '<start_of_turn>model\n' }}{% endif %}`

func repairGemma3(m *Model) {
	const epsilonKey = "gemma3.attention.layer_norm_rms_epsilon"
	top := m.fields("")
	if !m.dropTowers() && top.Has(epsilonKey) && !slices.ContainsFunc(ollamaGemmaKeys, top.Has) {
		return
	}
	m.setDefault("gemma3.rope.freq_base", m.Metadata["gemma3.rope.global.freq_base"])
	m.setDefault("gemma3.rope.freq_base_swa", m.Metadata["gemma3.rope.local.freq_base"])
	m.setDefault("gemma3.rope.freq_base", float32(1e6))
	m.setDefault(epsilonKey, float32(1e-6))
	m.setDefault(templateKey, gemmaTemplate)
	m.setDefault(tokenizerPrefix+"add_space_prefix", false)
	if top.Int("gemma3.context_length", 0) >= 131072 { // all sizes but the smallest
		m.setDefault("gemma3."+scalingKey+"type", "linear")
		m.setDefault("gemma3."+scalingKey+"factor", float32(8))
	}
	// The vocabulary may go on to image tokens that the embedding lacks.
	rows := m.height(embeddingName)
	truncate[string](m.Metadata, tokenizerPrefix+"tokens", rows)
	truncate[float32](m.Metadata, tokenizerPrefix+"scores", rows)
	truncate[int32](m.Metadata, tokenizerPrefix+"token_type", rows)
}

func truncate[T any](metadata gguf.Metadata, key string, n int) {
	if list, ok := metadata[key].([]T); ok && len(list) > n {
		metadata[key] = list[:n]
	}
}
