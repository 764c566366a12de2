package llamacpp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

const (
	poolerName     = "cls.weight"
	classifierName = "cls.output.weight"
	typesName      = "token_types.weight"
)

// The values of pooling_type.
const (
	meanPooling = iota + 1
	firstPooling
	lastPooling
	rankPooling
)

var bertWeights = layout{
	top: modules{
		"token_embd":      {"bert.embeddings.word_embeddings", roleEmbedding},
		"position_embd":   {"bert.embeddings.position_embeddings", roleTable},
		"token_types":     {"bert.embeddings.token_type_embeddings", roleTable},
		"token_embd_norm": {"bert.embeddings.LayerNorm", roleNorm},
		"cls":             {"bert.pooler.dense", roleClassifier},
		"cls.output":      {"classifier", roleClassifier},
	},
	layers: "bert.encoder.layer.",
	layer: modules{
		"attn_q":            {"attention.self.query", roleProjection},
		"attn_k":            {"attention.self.key", roleProjection},
		"attn_v":            {"attention.self.value", roleValue},
		"attn_output":       {"attention.output.dense", roleProjection},
		"attn_output_norm":  {"attention.output.LayerNorm", roleNorm},
		"ffn_up":            {"intermediate.dense", roleProjection},
		"ffn_down":          {"output.dense", roleDown},
		"layer_output_norm": {"output.LayerNorm", roleNorm},
	},
}

// RoBERTa's files are BERT's too: they drop the position offset that sets it apart.
func init() {
	register(&architecture{
		name: "bert", modelType: "bert", class: "BertModel", encoder: true, weights: bertWeights,
		read: readBERT, repair: repairCharMap, complete: completeBERT,
		sources: map[string]source{"bert": bertDefaults}, write: writeBERT,
	})
}

func readBERT(m *Model, config object, f *gguf.Fields, s shape) error {
	s.addTo(config)
	config["layer_norm_eps"] = f.Float("attention.layer_norm_epsilon", 1e-12)
	config["type_vocab_size"] = m.height(typesName)
	if !m.has(classifierName) {
		return f.Err
	}
	config["architectures"], config["id2label"] = []string{"BertForSequenceClassification"}, m.labels(f)
	if f.Has("classifier.activation") {
		config["gguf_pooler"] = gguf.Get(f, "classifier.activation", "")
	}
	if !m.has(poolerName) {
		// llama.cpp's converter drops BERT's pooler. What is left is no longer the model that transformers runs, so it
		// gives llama.cpp's scores, which are logits.
		config["gguf_pooler"], config["sbert_ce_default_activation_function"] = "none", "torch.nn.Identity"
	}
	if kind := f.Int("classifier.pooling_type", firstPooling); kind == meanPooling || kind == lastPooling {
		f.Refuse("classifier.pooling_type", "a classifier on more than the first token")
	}
	return cmp.Or(f.Err, m.refuseRerankTemplate())
}

// labels returns id2label.
func (m *Model) labels(f *gguf.Fields) object {
	labels, named := object{}, gguf.Get(f, "classifier.output_labels", []string(nil))
	for i := range m.height(classifierName) {
		labels[strconv.Itoa(i)] = fmt.Sprint("LABEL_", i)
		if i < len(named) {
			labels[strconv.Itoa(i)] = named[i]
		}
	}
	return labels
}

func (m *Model) refuseRerankTemplate() error {
	top := m.fields("")
	if top.Has(rerankTemplateKey) {
		top.Refuse(rerankTemplateKey, "a template around the query and the text")
	}
	return top.Err
}

// completeBERT restores what GGUF drops: dimensions of size 1 and, from DistilBERT, the token types.
func completeBERT(m *Model, weights array.Set) error {
	types := bertWeights.top["token_types"].name + ".weight"
	if norm := m.Arrays["token_embd_norm.weight"]; !m.has(typesName) && norm.IsReal() {
		if m.has(classifierName) && m.has(poolerName) {
			return gguf.Unsupported("GGUF does not record the activation of DistilBERT's classifier; " +
				"use the safetensors model")
		}
		weights[types] = norm.Edit(dtype.F32, func(_ int, values []float32) { clear(values) })
	}
	restoreRow(weights, types)
	restoreRow(weights, "classifier.weight")
	return nil
}

// restoreRow makes a matrix again of one that has a single row.
func restoreRow(weights array.Set, name string) {
	if a := weights[name]; len(a.Shape) == 1 {
		weights[name] = a.Reshape(1, a.Shape[0])
	}
}

// repairCharMap decodes a table that is stored as a list of base64 characters.
func repairCharMap(m *Model) {
	const key = tokenizerPrefix + "precompiled_charsmap"
	if characters, ok := m.Metadata[key].([]string); ok {
		if table, err := base64.StdEncoding.DecodeString(strings.Join(characters, "")); err == nil {
			m.Metadata[key] = table
		}
	}
}

func bertDefaults(fields rawObject) (settings, error) {
	fields["rms_norm_eps"] = fields["layer_norm_eps"]
	sizes := shape{Hidden: 768, Intermediate: 3072, Layers: 12, Heads: 12, Context: 512}
	return settings{shape: sizes, Epsilon: 1e-12, Activation: "gelu"}, nil
}

func writeBERT(e *exporter) error {
	e.set("attention.layer_norm_epsilon", e.config.Epsilon)
	e.set("attention.causal", false)
	if types := e.Arrays[typesName]; types.IsMatrix() {
		e.Metadata[tokenizerPrefix+"token_type_count"] = uint32(types.Shape[0])
	}
	head := e.Arrays[classifierName]
	if !head.IsMatrix() { // an embedding model has no use for its pooler
		delete(e.Arrays, poolerName)
		delete(e.Arrays, "cls.bias")
		return nil
	}
	labels := make([]string, head.Shape[0])
	for i := range labels {
		labels[i] = cmp.Or(e.config.Labels[strconv.Itoa(i)], fmt.Sprint("LABEL_", i))
	}
	e.set("classifier.output_labels", labels)
	e.setDefault("bert.pooling_type", uint32(rankPooling))
	return nil
}
