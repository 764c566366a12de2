package tensor

import "github.com/wick/wick/internal/dtype"

// DType is the type of a tensor's elements. Its methods are String, IsFloat, IsInteger, IsQuantized, BlockLen,
// the number of elements in a quantised block, and Bytes(n), the size of n elements.
type DType = dtype.DType

// The element types.
const (
	Bool = dtype.Bool
	U8   = dtype.U8
	U16  = dtype.U16
	U32  = dtype.U32
	U64  = dtype.U64
	I8   = dtype.I8
	I16  = dtype.I16
	I32  = dtype.I32
	I64  = dtype.I64
	F16  = dtype.F16
	BF16 = dtype.BF16
	F32  = dtype.F32
	F64  = dtype.F64
)

// The quantised types, as GGUF defines them. A quantised tensor is a matrix, and allows only [Linear] and its
// kin, [Embedding], slices of whole rows, and casts. It may also be a stack of matrices, such as a layer's experts,
// from which [Tensor.Select] takes one.
//
//nolint:revive // Q4_0 and its kin are the names that users know.
const (
	Q8_0   = dtype.Q8_0
	Q4_0   = dtype.Q4_0
	Q4_1   = dtype.Q4_1
	Q5_0   = dtype.Q5_0
	Q5_1   = dtype.Q5_1
	Q4_K   = dtype.Q4_K
	Q5_K   = dtype.Q5_K
	Q6_K   = dtype.Q6_K
	IQ4_NL = dtype.IQ4_NL
	Q2_K   = dtype.Q2_K
	Q3_K   = dtype.Q3_K
	IQ4_XS = dtype.IQ4_XS
	MXFP4  = dtype.MXFP4
)

// Element is a Go type that tensors convert from and to. An int is an I64.
type Element interface {
	bool | uint8 | uint16 | uint32 | uint64 | int8 | int16 | int32 | int64 | int | float32 | float64
}

func dtypeOf[T Element]() DType {
	var element T
	switch any(element).(type) {
	case bool:
		return Bool
	case uint8:
		return U8
	case uint16:
		return U16
	case uint32:
		return U32
	case uint64:
		return U64
	case int8:
		return I8
	case int16:
		return I16
	case int32:
		return I32
	case int64, int:
		return I64
	case float32:
		return F32
	default:
		return F64
	}
}
