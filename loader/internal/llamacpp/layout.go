package llamacpp

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// GPT-2's Conv1D modules keep their matrices as [in, out]. Blocks must run along the input, so a quantised one is
// served transposed, under another name.
var conv1D = regexp.MustCompile(`(^|\.)h\.\d+\.(attn|mlp)\.c_(attn|proj|fc)\.weight$`)

const transposedSuffix = "_t"

// TransposeConv1D replaces each of GPT-2's matrices NAME.weight by NAME.weight_t, which is [out, in].
func TransposeConv1D(arrays array.Set) {
	for name, a := range arrays {
		if conv1D.MatchString(name) && a.IsMatrix() {
			delete(arrays, name)
			arrays[name+transposedSuffix] = a.Transpose()
		}
	}
}

var queryOrKey = regexp.MustCompile(`\.attn_[qk]\.(weight|bias)$`)

// relayout converts the weight with a GGUF name from one side's layout to the other's.
func (arch *architecture) relayout(name string, a array.Array, headDim int, toGGUF bool) (array.Array, error) {
	switch {
	case arch.name == "llama" && queryOrKey.MatchString(name):
		return permuteHeads(name, a, headDim, toGGUF)
	case arch.name == "gemma3" && strings.HasSuffix(name, "norm.weight"):
		// Gemma's norms multiply by 1 + weight, and GGUF stores that sum.
		if toGGUF {
			return affine(a, 1, 1), nil
		}
		return affine(a, 1, -1), nil
	}
	return a, nil
}

func affine(a array.Array, scale, shift float32) array.Array {
	return a.Edit(dtype.F32, func(_ int, values []float32) {
		for i, x := range values {
			values[i] = x*scale + shift
		}
	})
}

// permuteHeads reorders the outputs of a projection. In Llama files RoPE turns neighbouring elements of a head
// together, where transformers pairs the head's two halves.
func permuteHeads(name string, a array.Array, headDim int, toGGUF bool) (array.Array, error) {
	if len(a.Shape) == 0 || len(a.Shape) > 2 || headDim <= 0 || headDim%2 != 0 || a.Shape[0]%headDim != 0 {
		return a, fmt.Errorf("%s has shape %v, which does not make heads of size %d", name, a.Shape, headDim)
	}
	half := headDim / 2
	from := func(i int) int {
		head, j := i-i%headDim, i%headDim
		if toGGUF {
			return head + j%2*half + j/2
		}
		return head + j%half*2 + j/half
	}
	if len(a.Shape) == 2 {
		return a.Reorder(from), nil
	}
	return a.Edit(dtype.F32, func(_ int, bias []float32) {
		stored := append([]float32(nil), bias...)
		for i := range bias {
			bias[i] = stored[from(i)]
		}
	}), nil
}

// gemmaScalar is the query_pre_attn_scalar that llama.cpp assumes, since GGUF has no key for it. Only the 27B model,
// which it knows by its depth, differs from the size of a head.
func gemmaScalar(s shape) float64 {
	if s.Layers == 62 {
		return float64(s.Hidden / s.Heads)
	}
	return float64(s.HeadDim)
}

// rescaleQueries folds any other scalar into the norm of the queries.
func rescaleQueries(norm array.Array, s shape, scalar float64) array.Array {
	return affine(norm, float32(math.Sqrt(gemmaScalar(s)/scalar)), 0)
}
