package llamacpp

import (
	"cmp"
	"fmt"
	"strconv"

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

func (m *Model) addBERTConfig(config object, f *gguf.Fields) error {
	config["layer_norm_eps"] = f.Float("attention.layer_norm_epsilon", 1e-12)
	config["type_vocab_size"] = m.height(typesName)
	if !m.has(classifierName) {
		return f.Err
	}
	labels, named := object{}, gguf.Get(f, "classifier.output_labels", []string(nil))
	for i := range m.height(classifierName) {
		labels[strconv.Itoa(i)] = fmt.Sprint("LABEL_", i)
		if i < len(named) {
			labels[strconv.Itoa(i)] = named[i]
		}
	}
	config["architectures"], config["id2label"] = []string{"BertForSequenceClassification"}, labels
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
	top := m.fields("")
	if top.Has(templateKey + ".rerank") {
		top.Refuse(templateKey+".rerank", "a template around the query and the text")
	}
	return cmp.Or(f.Err, top.Err)
}

// completeBERT restores what GGUF drops: dimensions of size 1 and, from DistilBERT, the token types.
func (m *Model) completeBERT(arch *architecture, weights array.Set) error {
	types := arch.top["token_types"] + ".weight"
	if norm := m.Arrays["token_embd_norm.weight"]; !m.has(typesName) && norm.IsReal() {
		if m.has(classifierName) && m.has(poolerName) {
			return gguf.Unsupported("GGUF does not record the activation of DistilBERT's classifier; use the safetensors model")
		}
		weights[types] = norm.Edit(dtype.F32, func(_ int, values []float32) { clear(values) })
	}
	for _, name := range []string{types, "classifier.weight"} {
		if a := weights[name]; len(a.Shape) == 1 {
			weights[name] = a.Reshape(1, a.Shape[0])
		}
	}
	return nil
}
