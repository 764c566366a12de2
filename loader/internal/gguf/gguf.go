// Package gguf reads and writes the GGUF container: typed metadata, then tensors. It knows nothing of models.
package gguf

import (
	"errors"
	"fmt"

	"github.com/wick/wick/internal/dtype"
)

const (
	magic            = "GGUF"
	alignmentKey     = "general.alignment"
	defaultAlignment = 32
	maxRank          = 4
)

// The codes of metadata values.
const (
	uint8Code uint32 = iota
	int8Code
	uint16Code
	int16Code
	uint32Code
	int32Code
	float32Code
	boolCode
	stringCode
	arrayCode
	uint64Code
	int64Code
	float64Code
)

// dtypes are the tensor types that Wick reads, by their codes.
var dtypes = map[uint32]dtype.DType{
	0: dtype.F32, 1: dtype.F16, 30: dtype.BF16,
	2: dtype.Q4_0, 3: dtype.Q4_1, 6: dtype.Q5_0, 7: dtype.Q5_1, 8: dtype.Q8_0,
	10: dtype.Q2_K, 11: dtype.Q3_K, 12: dtype.Q4_K, 13: dtype.Q5_K, 14: dtype.Q6_K,
	20: dtype.IQ4_NL, 23: dtype.IQ4_XS, 39: dtype.MXFP4,
}

// otherTypes are the ones that it refuses.
var otherTypes = map[uint32]string{
	9: "Q8_1", 15: "Q8_K", 16: "IQ2_XXS", 17: "IQ2_XS", 18: "IQ3_XXS", 19: "IQ1_S",
	21: "IQ3_S", 22: "IQ2_S", 24: "I8", 25: "I16", 26: "I32", 27: "I64", 28: "F64", 29: "IQ1_M",
	31: "Q4_0_4_4", 32: "Q4_0_4_8", 33: "Q4_0_8_8", 34: "TQ1_0", 35: "TQ2_0", 40: "NVFP4", 41: "Q1_0",
}

func refuseType(tensor string, code uint32) error {
	name, ok := otherTypes[code]
	if !ok {
		name = fmt.Sprint("number ", code)
	}
	return Unsupported("tensor %q is of type %s, which is not supported; use a Q4_0, Q4_K_M, Q5_K_M, Q6_K or Q8_0 file",
		tensor, name)
}

// Unsupported returns the error for a sound file that Wick cannot run, which matches [errors.ErrUnsupported].
func Unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}

type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

// padding returns the number of bytes from offset to the next multiple of alignment.
func padding(offset, alignment int) int { return -offset & (alignment - 1) }
