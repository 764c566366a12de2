package lora

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
	"github.com/wick/wick/loader/internal/llamacpp"
)

// Adapter is a set of changes to a model.
type Adapter struct {
	config  *config
	modules map[string]array.Set // for each adapted module, its parts by name, such as "A.weight"
	tokens  array.Set            // for each module with trained tokens, their rows
	whole   array.Set            // tensors that replace the model's own
}

var (
	partName = regexp.MustCompile(`^(.+)\.lora_(A\.weight|B\.weight|B\.bias|embedding_A|embedding_B|magnitude_vector)(\.weight)?$`)
	// Checkpoints differ in what they put before a model's names, and in what they call a norm's parameters.
	modelPrefix = regexp.MustCompile(`^((language_model|model|transformer|bert|roberta|distilbert)\.)*`)
	respell     = strings.NewReplacer(
		".base_layer", "", ".token_adapter", "", ".weight_t", ".weight", ".gamma", ".weight", ".beta", ".bias",
	)
	trainingState = regexp.MustCompile(`\.lora_(velora|monteclora)_`)
)

func canonical(name string) string { return respell.Replace(modelPrefix.ReplaceAllString(name, "")) }

// New returns the adapter with the given adapter_config.json and tensors.
func New(configJSON []byte, tensors array.Set) (*Adapter, error) {
	c, err := parseConfig(configJSON)
	if err != nil {
		return nil, fmt.Errorf("adapter_config.json: %w", err)
	}
	adapter := &Adapter{config: c, modules: map[string]array.Set{}, tokens: array.Set{}, whole: array.Set{}}
	for name, a := range tensors {
		if err := adapter.add(strings.TrimPrefix(name, "base_model.model."), a); err != nil {
			return nil, err
		}
	}
	if len(adapter.modules) == 0 {
		return nil, errors.New("there are no lora_A and lora_B matrices for the target_modules")
	}
	llamacpp.TransposeConv1D(adapter.whole)
	return adapter, nil
}

// add files one of the saved tensors, unless PEFT would not use it.
func (adapter *Adapter) add(name string, a array.Array) error {
	if trainingState.MatchString(name) {
		return nil
	}
	if !a.IsReal() {
		return fmt.Errorf("%s is empty or not of a float type", name)
	}
	if module, ok := strings.CutSuffix(name, ".token_adapter.trainable_tokens_delta"); ok {
		adapter.tokens[module] = a
		return nil
	}
	match := partName.FindStringSubmatch(name)
	if match == nil {
		adapter.whole[name] = a
		return nil
	}
	module, part := match[1], match[2]
	targeted, err := adapter.config.has(module)
	if !targeted && (!adapter.config.Tied || !isShared(module+".weight")) {
		return err
	}
	if adapter.modules[module] == nil {
		adapter.modules[module] = array.Set{}
	}
	adapter.modules[module][part] = a
	return err
}

const head = "lm_head.weight"

var embeddings = []string{"embed_tokens.weight", "wte.weight"}

// isShared reports whether a weight is one of the two that a language model may tie.
func isShared(name string) bool {
	return canonical(name) == head || slices.Contains(embeddings, canonical(name))
}

// unties reports whether the adapter changes a language model's embedding or head. They were trained apart, so
// after merging they are two matrices even if the model ties them.
func (adapter *Adapter) unties() bool {
	for module := range adapter.modules {
		if isShared(module + ".weight") {
			return true
		}
	}
	for name := range adapter.whole {
		if isShared(name) {
			return true
		}
	}
	return false
}

// Merge replaces the weights that the adapter changes. A merged matrix is F32, because narrower types would round
// away much of a small update; one that was quantised becomes Q8_0, for the same reason.
func (adapter *Adapter) Merge(weights array.Set) error {
	llamacpp.TransposeConv1D(weights) // now every matrix but an embedding is [out, in]
	m := merger{weights, map[string]string{}}
	for name := range weights {
		m.names[canonical(name)] = name
	}
	if err := adapter.replaceTokens(m); err != nil { // first, because a tied head shares them
		return err
	}
	for _, embedding := range embeddings {
		if name, ok := m.names[embedding]; ok && m.names[head] == "" && adapter.unties() {
			weights[head], m.names[head] = weights[name], head
		}
	}
	for _, name := range slices.Sorted(maps.Keys(adapter.whole)) {
		target, err := m.find(name, adapter.whole[name].Shape...)
		if err != nil {
			return err
		}
		weights[target] = adapter.whole[name]
	}
	if err := adapter.replaceTokens(m); err != nil { // and again, in any table that was saved whole
		return err
	}
	for _, module := range slices.Sorted(maps.Keys(adapter.modules)) {
		if err := m.update(module, adapter.modules[module], adapter.config); err != nil {
			return err
		}
	}
	return nil
}

func (adapter *Adapter) replaceTokens(m merger) error {
	for module, rows := range adapter.tokens {
		if err := m.replaceTokens(module, rows, adapter.config); err != nil {
			return err
		}
	}
	return nil
}

type merger struct {
	weights array.Set
	names   map[string]string // from canonical names to the model's
}

// find returns the model's name for a weight that the adapter expects to have the given shape.
func (m merger) find(name string, shape ...int) (string, error) {
	const advice = "check that the adapter was trained on this model"
	target, ok := m.names[canonical(name)]
	if !ok || !m.weights[target].IsReal() {
		return "", fmt.Errorf("the model has no weight %s; %s", name, advice)
	}
	if have := m.weights[target].Shape; !slices.Equal(have, shape) {
		return "", fmt.Errorf("%s is %v in the model and %v in the adapter; %s", name, have, shape, advice)
	}
	return target, nil
}

// update makes a module's weight W + scale·left·right.
func (m merger) update(module string, parts array.Set, c *config) error {
	left, right := parts["B.weight"], parts["A.weight"]
	isEmbedding := parts["embedding_A"].IsMatrix() && parts["embedding_B"].IsMatrix()
	if isEmbedding {
		left, right = parts["embedding_A"].Transpose(), parts["embedding_B"].Transpose()
	}
	if !left.IsMatrix() || !right.IsMatrix() || left.Shape[1] != right.Shape[0] {
		return fmt.Errorf("%s lacks a pair of lora_A and lora_B matrices of one rank", module)
	}
	height, rank, width := left.Shape[0], left.Shape[1], right.Shape[1]
	target, err := m.find(module+".weight", height, width)
	if err != nil {
		return err
	}
	scale, scaleErr := c.scale(module, rank)
	leftValues, leftErr := left.Floats()
	rightValues, rightErr := right.Floats()
	if err := errors.Join(scaleErr, leftErr, rightErr); err != nil {
		return err
	}
	add := func(first int, rows []float32) {
		blas32.Implementation().Sgemm(blas.NoTrans, blas.NoTrans, len(rows)/width, width, rank,
			scale, leftValues[first*rank:], rank, rightValues, width, 1, rows, width)
	}
	base := m.weights[target]
	if c.Decomposed {
		if add, err = withMagnitudes(base, add, parts["magnitude_vector"], isEmbedding); err != nil {
			return fmt.Errorf("%s: %w", module, err)
		}
	}
	m.weights[target] = base.Edit(mergedType(base), add)
	if shift, ok := parts["B.bias"]; ok && c.Biased {
		return m.shiftBias(module, shift, scale)
	}
	return nil
}

func mergedType(base array.Array) dtype.DType {
	if base.DType.IsQuantized() {
		return dtype.Q8_0
	}
	return dtype.F32
}

func (m merger) shiftBias(module string, shift array.Array, scale float32) error {
	target, err := m.find(module+".bias", shift.Shape...)
	if err != nil {
		return err
	}
	values, err := shift.Floats()
	m.weights[target] = m.weights[target].Edit(dtype.F32, func(_ int, bias []float32) {
		for i := range bias {
			bias[i] += scale * values[i]
		}
	})
	return err
}
