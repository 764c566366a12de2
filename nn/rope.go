package nn

import (
	"math"
	"slices"

	"github.com/wick/wick/tensor"
)

// RoPE holds the settings of rotary position embeddings. Layers that share one share its tables within a step.
type RoPE struct {
	Frequencies []float32 // radians per position, for each pair of a head
	Layout      tensor.RoPELayout
	Scale       float64 // multiplies the result, as YaRN does; zero means 1
	// Axes, if not nil, says for each pair which of three axes of positions it turns with, as in Qwen-VL's M-RoPE.
	Axes []int
	// Long, if not nil, replaces Frequencies in all of a sequence that is longer than ShortContext, as in LongRoPE.
	// A cache cannot change sets: one that outgrows ShortContext must be computed again, with [Sequence.Length].
	Long         []float32
	ShortContext int
}

// NewRoPE returns the usual embeddings for the first dim elements of a head, with frequencies theta^(-2i/dim).
func NewRoPE(dim int, theta float64) *RoPE {
	if dim < 0 || !(theta > 0) {
		fail("NewRoPE", "cannot rotate %d elements with theta %v", dim, theta)
	}
	r := &RoPE{Frequencies: make([]float32, dim/2)}
	for i := range r.Frequencies {
		r.Frequencies[i] = 1 / float32(math.Pow(theta, float64(float32(2*i)/float32(dim))))
	}
	return r
}

// Forward rotates x, [tokens, heads, headDim], to the positions of the step's tokens.
func (r *RoPE) Forward(x *tensor.Tensor, step *Step) *tensor.Tensor {
	step.check("RoPE")
	table, known := step.rotations[r]
	if !known {
		table = r.rotation(step.place, step.positions, r.longTokens(step))
		step.rotations[r] = table
	}
	return tensor.RoPE(x, table.cos, table.sin, r.Layout)
}

// ForwardAt rotates x, [..., tokens, heads, headDim], to consecutive positions from the given one.
func (r *RoPE) ForwardAt(x *tensor.Tensor, position int) *tensor.Tensor {
	var long []bool
	if r.Long != nil && position+x.Dim(-3) > r.ShortContext {
		long = slices.Repeat([]bool{true}, x.Dim(-3))
	}
	table := r.rotation(x, [][]int{appendRange(nil, position, x.Dim(-3))}, long)
	return tensor.RoPE(x, table.cos, table.sin, r.Layout)
}

// longTokens says which of a step's tokens turn with the long set. It is nil if there is only one set.
func (r *RoPE) longTokens(step *Step) (long []bool) {
	if r.Long == nil {
		return nil
	}
	for i, reach := range step.reaches {
		if reach.before > 0 && reach.before <= r.ShortContext && reach.after > r.ShortContext {
			fail("RoPE", "sequence %d grows past %d tokens, where all its frequencies change: "+
				"reset its cache and start again, with Sequence.Length", i, r.ShortContext)
		}
		long = append(long, slices.Repeat([]bool{reach.after > r.ShortContext}, step.sequences[i].Tokens)...)
	}
	return long
}

type rotation struct {
	cos, sin *tensor.Tensor // [tokens, pairs]
}

func (r *RoPE) rotation(on tensor.Place, positions [][]int, long []bool) rotation {
	r.checkAxes(len(positions))
	if r.Long != nil && len(r.Long) != len(r.Frequencies) {
		fail("RoPE", "Long has %d frequencies for %d pairs", len(r.Long), len(r.Frequencies))
	}
	scale := r.Scale
	if scale == 0 {
		scale = 1
	}
	tokens, pairs := len(positions[0]), len(r.Frequencies)
	cos, sin := make([]float32, tokens*pairs), make([]float32, tokens*pairs)
	for t, position := range positions[0] {
		frequencies := r.Frequencies
		if long != nil && long[t] {
			frequencies = r.Long
		}
		for i, frequency := range frequencies {
			if len(positions) > 1 {
				position = positions[r.Axes[i]][t]
			}
			// The angle is rounded to f32, as it was when the model was trained.
			s, c := math.Sincos(float64(float32(position) * frequency))
			cos[t*pairs+i], sin[t*pairs+i] = float32(c*scale), float32(s*scale)
		}
	}
	return rotation{tensor.FromSlice(on, cos, tokens, pairs), tensor.FromSlice(on, sin, tokens, pairs)}
}

func (r *RoPE) checkAxes(given int) {
	if r.Axes == nil && given > 1 {
		fail("RoPE", "a sequence has positions on three axes, and the model takes them on one")
	}
	outside := func(axis int) bool { return axis < 0 || axis > 2 }
	if r.Axes != nil && (len(r.Axes) != len(r.Frequencies) || slices.ContainsFunc(r.Axes, outside)) {
		fail("RoPE", "Axes is not 0, 1 or 2 for each of %d pairs: %v", len(r.Frequencies), r.Axes)
	}
}
