// Package nn provides the layers that models are made of.
//
// A layer is a struct of exported tensors with a Forward method. Build one as a literal, or from a checkpoint with
// its Load function inside [Load]. Layers take weights of any type, quantised ones too, and return F32. They hold no
// state, so many goroutines can share a model: what a sequence has seen lives in its [Cache].
//
// Like the operations they are made of, layers panic with a *tensor.Error when misused.
package nn

import (
	"github.com/wick/wick/internal/fault"
	"github.com/wick/wick/tensor"
)

// Layer is a function of one tensor.
type Layer interface {
	Forward(x *tensor.Tensor) *tensor.Tensor
}

func fail(layer, format string, args ...any) { panic(fault.New(layer, format, args...)) }
