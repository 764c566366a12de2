package llamacpp

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/gguf"
)

// exporter fills a Model from a checkpoint in transformers' layout.
type exporter struct {
	Model
	arch   *architecture
	config settings
	fields rawObject      // config.json, as the architecture's source left it
	kept   map[string]any // by file name, what GGUF has no keys for
}

// Source is what Export needs of a checkpoint.
type Source struct {
	Name     string
	Config   []byte // config.json
	Weights  array.Set
	Mix      *Mix // the one that the weights went through, or nil
	Text     Text
	Sentence Sentence

	// Warn is told where llama.cpp will give other results than Wick.
	Warn func(error)
}

// CheckExport tells from config.json alone whether Export would refuse the architecture.
func CheckExport(config []byte) error { return new(exporter).readSettings(config) }

// Export translates a checkpoint. A setting of the network that GGUF cannot express is an error, not a different
// model. The settings around the network go under Wick's own keys if they have no others.
func Export(source Source) (*Model, error) {
	e := &exporter{Model: Model{Metadata: gguf.Metadata{}, Arrays: array.Set{}}, kept: map[string]any{}}
	if err := e.readSettings(source.Config); err != nil {
		return nil, err
	}
	e.Metadata["general.architecture"] = e.arch.name
	// From such a name llama.cpp infers Phi-3's vocabulary, and fails on any other.
	if _, fits := source.Text.Tokenizer.ID("</s>"); fits || !phi3Name.MatchString(source.Name) {
		e.Metadata["general.name"] = source.Name
	}
	e.writeSizes()
	if err := cmp.Or(e.writeSentence(source.Sentence), e.writeWeights(source.Weights), e.arch.write(e)); err != nil {
		return nil, err
	}
	if err := e.arch.convertAll(&e.Model, true); err != nil {
		return nil, err
	}
	e.stamp(source.Mix)
	if err := e.writeText(source.Text, source.Warn); err != nil {
		return nil, err
	}
	return &e.Model, e.writeKept(source)
}

var phi3Name = regexp.MustCompile(`(?i)phi-?3`)

// Rewrite returns m with other weights, given as Weights returns them, as a single file.
func (m *Model) Rewrite(weights array.Set, mix *Mix) (*Model, error) {
	arch, fields, err := m.architecture()
	if err != nil {
		return nil, err
	}
	rewritten := &Model{Metadata: maps.Clone(m.Metadata), Arrays: maps.Clone(m.Arrays)}
	maps.DeleteFunc(rewritten.Metadata, func(key string, _ any) bool { return strings.HasPrefix(key, "split.") })
	headDim := arch.readShape(fields).HeadDim
	for name, a := range weights {
		name, _ := arch.weights.toGGUF(name)
		if rewritten.Arrays[name], err = arch.convert(name, a, headDim, true); err != nil {
			return nil, err
		}
	}
	rewritten.stamp(mix)
	return rewritten, arch.convertAll(rewritten, true)
}

func (m *Model) stamp(mix *Mix) {
	if mix != nil {
		m.Metadata["general.file_type"], m.Metadata["general.quantization_version"] = mix.fileType, uint32(2)
	}
}

func cannotExpress(what string) error {
	return fmt.Errorf("GGUF cannot express %s for this model; quantise it as it loads instead", what)
}

// set writes a key of the architecture, in the size that llama.cpp expects of a number.
func (e *exporter) set(key string, value any) {
	switch number := value.(type) {
	case int:
		value = uint32(number)
	case float64:
		value = float32(number)
	case []int:
		list := make([]int32, len(number))
		for i, n := range number {
			list[i] = int32(n)
		}
		value = list
	}
	e.Metadata[e.arch.name+"."+key] = value
}

func (e *exporter) writeSizes() {
	c := e.config
	for key, n := range map[string]int{
		"embedding_length": c.Hidden, "feed_forward_length": c.Intermediate, "block_count": c.Layers,
		"context_length": c.Context, "attention.head_count": c.Heads, "attention.head_count_kv": c.KVHeads,
		"attention.key_length": c.HeadDim, "attention.value_length": c.HeadDim,
	} {
		e.set(key, n)
	}
}

// unusedWeight matches buffers that old checkpoints saved, and the parts of a model that are not for text.
var unusedWeight = regexp.MustCompile(`rotary_emb\.|position_ids$|\.attn\.(masked_)?bias$|^cls\.|` +
	`(^|\.)mtp\.|` + towerWeight.String())

func (e *exporter) writeWeights(weights array.Set) error {
	weights, err := stackExperts(weights)
	if err != nil {
		return err
	}
	TransposeConv1D(weights)
	for name, a := range weights {
		if unusedWeight.MatchString(name) {
			continue
		}
		translated, ok := e.arch.weights.toGGUF(name)
		if !ok || !a.IsReal() {
			return cannotExpress("the weight " + name)
		}
		// llama.cpp multiplies by narrow matrices, but adds and scales only in f32.
		if len(a.Shape) == 1 || a.DType == dtype.F64 || RolesOf(e.config.ModelType).of(name, a).isSmall() {
			a = a.To(dtype.F32)
		}
		a, err := e.arch.convert(translated, a, e.config.HeadDim, true)
		if err != nil {
			return err
		}
		e.Arrays[translated] = a
	}
	if !e.has(embeddingName) && e.config.Tied {
		e.Arrays[embeddingName] = e.Arrays[headName]
		delete(e.Arrays, headName)
	}
	if !e.Arrays[embeddingName].IsMatrix() {
		return fmt.Errorf("the weights lack the token embedding")
	}
	return nil
}
