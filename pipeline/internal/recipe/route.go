package recipe

import (
	"slices"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A Batch is some texts on their way through an encoder and its modules.
type Batch struct {
	IDs, Segments *tensor.Tensor // [tokens]
	Step          *nn.Step
	Prompts       []int // how many of each text's tokens are its prompt

	lengths    []int            // each text's rows in the features of tokens
	layers     []*tensor.Tensor // the encoder's hidden states, if a module needs them
	weightSums []*tensor.Tensor // for each text, if its tokens have been weighted
}

// split cuts a feature of tokens into that of each text.
func (b *Batch) split(x *tensor.Tensor) []*tensor.Tensor {
	texts, start := make([]*tensor.Tensor, len(b.lengths)), 0
	for i, length := range b.lengths {
		texts[i], start = x.Narrow(0, start, length), start+length
	}
	return texts
}

// A Route is the modules that the texts of one task go through.
type Route struct {
	recipe  *Recipe
	modules []*module
}

// Route returns the route of a task, such as "query". The empty name asks for the default.
func (r *Recipe) Route(task string) (Route, error) {
	if task == "query" && r.expandsQueries {
		return Route{}, unsupported("query_expansion, which pads a query for a multi-vector model")
	}
	modules, err := flatten(r.modules, task)
	return Route{r, modules}, err
}

// Equal reports whether two routes of one recipe have the same modules.
func (r Route) Equal(other Route) bool { return slices.Equal(r.modules, other.modules) }

// Normalizes reports whether the route's vectors have unit length.
func (r Route) Normalizes() bool {
	last := r.last(func(*module) bool { return true })
	return last != nil && last.class() == "Normalize"
}

// Width returns the size of the route's result, if a Dense module sets it, or else 0.
func (r Route) Width() int {
	if last := r.last(func(m *module) bool { return m.width > 0 }); last != nil {
		return last.width
	}
	return 0
}

// last returns the last of some modules that write the result, or nil.
func (r Route) last(counts func(*module) bool) *module {
	for _, m := range slices.Backward(r.modules) {
		if m.output == r.recipe.result() && counts(m) {
			return m
		}
	}
	return nil
}

// result names the feature that the task is after.
func (r *Recipe) result() string {
	if r.kind != Embedding {
		return scoreFeature
	}
	return sentenceFeature
}

// Forward returns a vector, whole, or scores for each text of a batch, or logits for each token.
func (r Route) Forward(model Model, b *Batch) *tensor.Tensor {
	for _, sequence := range b.Step.Sequences() {
		b.lengths = append(b.lengths, sequence.Tokens)
	}
	features := map[string]*tensor.Tensor{r.recipe.output.feature: r.recipe.output.forward(model, b)}
	for _, m := range r.modules {
		if x := features[m.input]; x != nil || m.class() != "Normalize" {
			features[m.output] = m.forward(x, b)
		}
	}
	result := features[r.recipe.result()]
	switch {
	case r.recipe.kind == Tagging:
		return result
	case r.recipe.kind != Embedding:
		return r.recipe.Score(result.Reshape(len(b.lengths), -1))
	case result == nil: // There is no Pooling module.
		return pool(r.recipe.pooling, true)(features[tokenFeature], b)
	}
	return result
}
