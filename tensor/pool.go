package tensor

import (
	"cmp"

	"github.com/wick/wick/internal/round"
)

// PoolOptions configures [MaxPool2d] and [AvgPool2d]. A pair is for the height, then the width.
type PoolOptions struct {
	Kernel   [2]int
	Stride   [2]int // zero means the kernel's size
	Padding  [2]int // on each side; at most half the kernel
	Dilation [2]int // only for MaxPool2d; zero means 1
	// Ceil keeps a last window that hangs over the edge.
	Ceil bool
	// ExcludePadding leaves the padding out of an average's count, as PyTorch's count_include_pad=False does.
	ExcludePadding bool
}

// MaxPool2d returns the greatest element in each window of x, [batch, channels, height, width] or one image, in F32.
func MaxPool2d(x *Tensor, opts PoolOptions) *Tensor { return pool("MaxPool2d", x, opts, true) }

// AvgPool2d is [MaxPool2d] for the mean.
func AvgPool2d(x *Tensor, opts PoolOptions) *Tensor { return pool("AvgPool2d", x, opts, false) }

func pool(name string, x *Tensor, opts PoolOptions, maximum bool) *Tensor {
	op := begin(name, x)
	defer op.end()
	op.checkImage(x)
	op.checkPairs(opts, opts.Kernel, opts.Stride, opts.Padding, opts.Dilation)
	return op.filterPlanes(x, func(axis, n int) filter {
		kernel, padding, dilation := opts.Kernel[axis], opts.Padding[axis], max(opts.Dilation[axis], 1)
		if kernel == 0 || padding > kernel/2 || dilation > 1 && !maximum {
			op.fail("needs a kernel, padding of at most half of it, and dilation only for a maximum, not %+v", opts)
		}
		stride := cmp.Or(opts.Stride[axis], kernel)
		room := n + 2*padding - (kernel-1)*dilation - 1
		if opts.Ceil {
			room += stride - 1
		}
		if room < 0 {
			op.fail("input %v is smaller than the window of %+v", x.view.Shape, opts)
		}
		size := min(room/stride+1, round.DivUp(n+padding, stride)) // No window starts in the padding at the end.
		return filter{size: size, maximum: maximum, taps: func(position int) []tap {
			start := position*stride - padding
			first, end := start+round.Up(max(-start, 0), dilation), min(start+kernel*dilation, n)
			if opts.ExcludePadding {
				return evenTaps(first, end, dilation, end-first)
			}
			return evenTaps(first, end, dilation, min(kernel, n+padding-start))
		}}
	})
}

func evenTaps(first, end, step, divisor int) (list []tap) {
	for i := first; i < end; i += step {
		list = append(list, tap{i, 1 / float32(divisor)})
	}
	return list
}

// AdaptiveAvgPool2d averages the windows that take x, [batch, channels, any, any] or one image, to the given size, in F32.
func AdaptiveAvgPool2d(x *Tensor, height, width int) *Tensor {
	return adaptivePool("AdaptiveAvgPool2d", x, [2]int{height, width}, false)
}

// AdaptiveMaxPool2d is [AdaptiveAvgPool2d] for the greatest element.
func AdaptiveMaxPool2d(x *Tensor, height, width int) *Tensor {
	return adaptivePool("AdaptiveMaxPool2d", x, [2]int{height, width}, true)
}

func adaptivePool(name string, x *Tensor, size [2]int, maximum bool) *Tensor {
	op := begin(name, x)
	defer op.end()
	op.checkImage(x)
	op.checkPairs(size, size)
	return op.filterPlanes(x, func(axis, n int) filter {
		return filter{size: size[axis], maximum: maximum, taps: func(position int) []tap {
			first, end := position*n/size[axis], round.DivUp((position+1)*n, size[axis])
			return evenTaps(first, end, 1, end-first)
		}}
	})
}
