package gguf

import (
	"fmt"
	"slices"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/loader/internal/array"
)

// dtypes are the tensor types that Wick computes with, by their codes.
var dtypes = map[uint32]dtype.DType{
	0: dtype.F32, 1: dtype.F16, 30: dtype.BF16,
	2: dtype.Q4_0, 3: dtype.Q4_1, 6: dtype.Q5_0, 7: dtype.Q5_1, 8: dtype.Q8_0,
	10: dtype.Q2_K, 11: dtype.Q3_K, 12: dtype.Q4_K, 13: dtype.Q5_K, 14: dtype.Q6_K,
	20: dtype.IQ4_NL, 23: dtype.IQ4_XS, 39: dtype.MXFP4,
}

// rareTypes become one of those as they are read.
var rareTypes = map[uint32]*quant.Rare{
	16: &quant.IQ2XXS, 17: &quant.IQ2XS, 18: &quant.IQ3XXS, 19: &quant.IQ1S, 21: &quant.IQ3S, 22: &quant.IQ2S,
	29: &quant.IQ1M, 34: &quant.TQ10, 35: &quant.TQ20, 40: &quant.NVFP4, 41: &quant.Q10, 42: &quant.Q20,
	43: &quant.F8E4M3,
}

// otherTypes hold no weights, or are no longer written.
var otherTypes = map[uint32]string{
	9: "Q8_1", 15: "Q8_K", 24: "I8", 25: "I16", 26: "I32", 27: "I64", 28: "F64",
	31: "Q4_0_4_4", 32: "Q4_0_4_8", 33: "Q4_0_8_8",
}

func refuseType(tensor string, code uint32) error {
	name, ok := otherTypes[code]
	if !ok {
		name = fmt.Sprint("number ", code)
	}
	return Unsupported("tensor %q is of type %s, which is not supported; use a Q4_0, Q4_K_M, Q5_K_M, Q6_K or Q8_0 file",
		tensor, name)
}

// A stored is a tensor as the file has it. That of a rare type is an array of bytes.
type stored struct {
	array.Array
	rare   *quant.Rare
	offset int
}

// rareBytes describes the bytes of a tensor, unless its shape does not suit the type.
func rareBytes(rare *quant.Rare, shape []int) (stored, bool) {
	if _, ok := array.Size(rare.Becomes, shape); !ok || len(shape) < 2 || shape[len(shape)-1]%rare.BlockLen != 0 {
		return stored{}, false
	}
	shape = slices.Clone(shape)
	shape[len(shape)-1] = shape[len(shape)-1] / rare.BlockLen * rare.BlockSize
	return stored{Array: array.Array{DType: dtype.U8, Shape: shape}, rare: rare}, true
}

// values returns the tensor in a type that Wick computes with.
func (s stored) values() array.Array {
	if s.rare == nil {
		return s.Array
	}
	a, shape := s.Recode(s.rare.Becomes, s.rare.Rewrite), slices.Clone(s.Shape)
	shape[len(shape)-1] = shape[len(shape)-1] / s.rare.BlockSize * s.rare.BlockLen
	a.Shape, a.Unscaled = shape, s.rare.Becomes.IsFloat()
	return a
}
