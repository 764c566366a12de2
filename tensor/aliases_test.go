package tensor_test

import "github.com/wick/wick/tensor"

// DType and Error stand for internal types, into which apidiff does not look. These lines stop compiling if one of
// their promised methods or fields changes.
var (
	_ func(tensor.DType) string   = tensor.DType.String
	_ func(tensor.DType) bool     = tensor.DType.IsFloat
	_ func(tensor.DType) bool     = tensor.DType.IsInteger
	_ func(tensor.DType) bool     = tensor.DType.IsQuantized
	_ func(tensor.DType) int      = tensor.DType.BlockLen
	_ func(tensor.DType, int) int = tensor.DType.Bytes

	_ func(*tensor.Error) string = (*tensor.Error).Error
	_ func(*tensor.Error) error  = (*tensor.Error).Unwrap
	_ *string                    = &new(tensor.Error).Op
	_ *error                     = &new(tensor.Error).Err
)
