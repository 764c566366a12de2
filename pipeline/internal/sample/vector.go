package sample

import (
	"errors"
	"math"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// ErrNotFinite says that a model's arithmetic has overflowed, or that its weights are damaged.
var ErrNotFinite = errors.New("the model's logits are not finite: its weights may be damaged, or an f16 KV cache may have overflowed (try f32)")

// ErrNoneAllowed says that every token has been ruled out.
var ErrNoneAllowed = errors.New("no token is left to choose")

var negativeInfinity = float32(math.Inf(-1))

// host lends its vector kernels. One row is too little work for a second thread.
var host = device.CPU(device.Threads(1))

func withVector(values []float32, f func(*tensor.Tensor)) {
	tensor.Within(host, func(scope tensor.Place) { f(tensor.FromSlice(scope, values)) })
}

// argMax returns the index of the first NaN, or else of the first largest value.
func argMax(values []float32) (index int) {
	withVector(values, func(x *tensor.Tensor) { index = tensor.Item[int](x.ArgMax()) })
	return index
}

// LogProb returns the log-probability that the logits give to a token.
func LogProb(logits []float32, id int) (logProb float64) {
	withVector(logits, func(x *tensor.Tensor) {
		logProb = float64(tensor.Item[float32](x.LogSoftmax(0).Select(0, id)))
	})
	return logProb
}

// LogProbs appends the log-probability of every token.
func LogProbs(dst, logits []float32) ([]float32, error) {
	err := ErrNotFinite
	withVector(logits, func(x *tensor.Tensor) {
		if isFinite(logits[tensor.Item[int](x.ArgMax())]) {
			dst, err = tensor.AppendTo(dst, x.LogSoftmax(0)), nil
		}
	})
	return dst, err
}

// probabilities appends the softmax of the logits at a temperature.
func probabilities(dst, logits []float32, peak float32, temperature float64) []float32 {
	withVector(logits, func(x *tensor.Tensor) {
		if temperature != 1 {
			x = x.SubScalar(float64(peak)).MulScalar(1 / temperature) // The peak goes first, so that nothing overflows.
		}
		dst = tensor.AppendTo(dst, x.Softmax(0))
	})
	return dst
}

func isFinite(x float32) bool { return x-x == 0 }

// below returns the largest float32 that is less than x.
func below(x float32) float32 { return math.Nextafter32(x, negativeInfinity) }
