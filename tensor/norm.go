package tensor

import "github.com/wick/wick/internal/backend"

// RMSNorm returns x / √(mean(x²) + eps) * weight in F32, taking the mean along the last dimension.
// The weight has that dimension's size, or is nil.
func RMSNorm(x, weight *Tensor, eps float64) *Tensor {
	op := begin("RMSNorm", x)
	defer op.end()
	return op.norm(backend.RMSNorm, x, weight, nil, eps)
}

// LayerNormOptions holds the settings of [LayerNorm].
type LayerNormOptions struct {
	Eps      float64 // added to the variance
	KeepMean bool    // do not subtract the mean from x; the variance is still taken about the mean
}

// LayerNorm returns (x - mean(x)) / √(variance(x) + Eps) * weight + bias in F32, along the last dimension.
// The weight and the bias each have that dimension's size, or are nil.
func LayerNorm(x, weight, bias *Tensor, opts LayerNormOptions) *Tensor {
	op := begin("LayerNorm", x)
	defer op.end()
	kind := backend.LayerNorm
	if opts.KeepMean {
		kind = backend.LayerNormKeepMean
	}
	return op.norm(kind, x, weight, bias, opts.Eps)
}

// GroupNorm splits the channels of x, [batch, channels, ...], into groups, and gives each group of each item mean 0
// and variance 1. It then multiplies by weight and adds bias, each [channels] or nil, and returns F32.
func GroupNorm(x *Tensor, groups int, weight, bias *Tensor, eps float64) *Tensor {
	op := begin("GroupNorm", x)
	defer op.end()
	if x.Rank() < 2 || groups < 1 || x.Dim(1)%groups != 0 {
		op.fail("the channels of shape %v do not make %d groups", x.view.Shape, groups)
	}
	batch, channels := x.Dim(0), x.Dim(1)
	op.useAffine(x, channels, weight, bias)
	out := op.result(F32, x.view.Shape...)
	if out.Len() > 0 {
		shape := []int{batch, groups, channels / groups, out.Len() / (batch * channels)}
		op.backend.GroupNorm(out.reshaped(shape).view, op.dense(x, F32).reshaped(shape).view,
			op.optionalRow(weight), op.optionalRow(bias), float32(eps))
	}
	return out
}

func (o *op) norm(kind backend.NormKind, x, weight, bias *Tensor, eps float64) *Tensor {
	if x.Rank() == 0 {
		o.fail("the input has no dimension to normalise")
	}
	o.useAffine(x, x.Dim(-1), weight, bias)
	out := o.result(F32, x.view.Shape...)
	if out.Len() > 0 {
		o.backend.Norm(kind, out.view, o.dense(x, F32).view, o.optionalRow(weight), o.optionalRow(bias), float32(eps))
	}
	return out
}

// useAffine adds the weight and the bias of a norm, which are vectors of the given size or nil, to the operands.
func (o *op) useAffine(x *Tensor, size int, weight, bias *Tensor) {
	for _, t := range [...]*Tensor{weight, bias} {
		if t == nil {
			continue
		}
		o.use(t)
		if t.Rank() != 1 || t.Dim(0) != size {
			o.fail("input %v does not match a weight or bias of shape %v", x.view.Shape, t.view.Shape)
		}
	}
}

func (o *op) optionalRow(t *Tensor) backend.View {
	if t == nil {
		return backend.View{}
	}
	return o.dense(t, F32).view
}
