package cuda_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

type expert struct{ gate, up, down projection }

func (m maker) experts(count, in, width, out int, gate, up, down tensor.DType) ([]expert, *tensor.Experts) {
	var references []expert
	var experts []tensor.Expert
	for range count {
		e := expert{m.projection(gate, width, in), m.projection(up, width, in), m.projection(down, out, width)}
		references = append(references, e)
		experts = append(experts, tensor.Expert{Gate: e.gate.tensors(), Up: e.up.tensors(), Down: e.down.tensors()})
	}
	return references, tensor.NewExperts(experts, tensor.Gating{Activation: tensor.SiLU})
}

func (e expert) reference(x []float32) []float64 {
	var hidden []float32
	ups := e.up.reference(x)
	for i, g := range e.gate.reference(x) {
		hidden = append(hidden, float32(g/(1+math.Exp(-g))*ups[i]))
	}
	return e.down.reference(hidden)
}

// checkMixture favours the first expert, and never chooses the last.
func (m maker) checkMixture(t *testing.T, references []expert, experts *tensor.Experts, tokens int, p tensor.Precision, tolerance float64) {
	t.Helper()
	const k = 2
	in, out := references[0].gate.weight.Dim(1), references[0].down.weight.Dim(0)
	x, weights := m.normal(tensor.F32, tokens, in), m.normal(tensor.F32, tokens, k)
	if p == tensor.Fast && references[0].up.weight.DType().IsQuantized() {
		x = m.eightBits(tokens, in)
	}
	ids, want := make([]int, tokens*k), make([]float64, tokens*out)
	for choice := range ids {
		ids[choice] = m.random.IntN(1 + m.random.IntN(len(references)-1))
		for i, y := range references[ids[choice]].reference(x.values[choice/k*in:][:in]) {
			want[choice/k*out+i] += float64(weights.values[choice]) * y
		}
	}
	checkClose(t, tensor.WithPrecision(x.Tensor, p, func(x *tensor.Tensor) *tensor.Tensor {
		return tensor.MixExperts(x, weights.Tensor, tensor.FromSlice(m.dev, ids, tokens, k), experts)
	}), want, tolerance)
}

func TestSimulatedExpertsOfEveryType(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	for _, d := range blockTypes {
		t.Run(d.String(), func(t *testing.T) {
			references, experts := m.experts(3, d.BlockLen(), 9, 5, d, d, tensor.F32)
			m.checkMixture(t, references, experts, 1, tensor.Exact, blockTolerance)
			m.checkMixture(t, references, experts, 5, tensor.Exact, blockTolerance)
			m.checkMixture(t, references, experts, 2, tensor.Fast, blockTolerance)
			m.checkMixture(t, references, experts, 5, tensor.Fast, blockTolerance)
		})
	}
}

func TestSimulatedExpertsOfMixedTypes(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	for _, c := range []struct {
		gate, up, down tensor.DType
		in, width, out int
		precision      tensor.Precision
		tolerance      float64
	}{
		{tensor.Q8_0, tensor.BF16, tensor.Q4_0, 64, 32, 131, tensor.Exact, blockTolerance},
		{tensor.Q4_0, tensor.Q4_0, tensor.F32, 32, 70, 3, tensor.Fast, floatTolerance}, // two groups, and two tiles of pairs
		{tensor.F16, tensor.F32, tensor.BF16, 1064, 8, 3, tensor.Exact, floatTolerance},
		{tensor.BF16, tensor.F16, tensor.BF16, 40, 24, 8, tensor.Fast, 0x1p-7}, // for inputs of 8 bits
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			references, experts := m.experts(3, c.in, c.width, c.out, c.gate, c.up, c.down)
			for _, tokens := range []int{3, 6 + 2000/c.in} {
				m.checkMixture(t, references, experts, tokens, c.precision, c.tolerance)
			}
		})
	}
}

func TestSimulatedExpertsOutOfRange(t *testing.T) {
	m := newMaker(cudasim.Open(t))
	references, experts := m.experts(3, 8, 8, 8, tensor.F16, tensor.F16, tensor.F16)
	for tokens, id := range map[int]int{1: 3, 9: -1} {
		x, ids := m.normal(tensor.F32, tokens, 8), tensor.FromSlice(m.dev, slices.Repeat([]int{id}, tokens), tokens, 1)
		err := tensor.Try(func() { tensor.MixExperts(x.Tensor, x.Narrow(1, 0, 1), ids, experts).Bytes() })
		if want := fmt.Sprintf("MixExperts: index %d is out of range", id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
	m.checkMixture(t, references, experts, 2, tensor.Exact, floatTolerance)
}
