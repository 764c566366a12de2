package tensor

// Outside says what [GridSample] finds beyond an image's edges.
type Outside uint8

// The choices are PyTorch's padding modes.
const (
	OutsideZeros Outside = iota
	OutsideBorder
	OutsideReflection
)

// GridSampleOptions configures [GridSample].
type GridSampleOptions struct {
	Outside Outside
	// AlignCorners puts -1 and 1 at the centres of the outer pixels, rather than at the image's edges.
	AlignCorners bool
}

// GridSample reads x, [batch, channels, any, any], at the points of grid, [batch, height, width, 2], which are x and
// then y from -1 to 1. It returns [batch, channels, height, width] in F32. Both nearest modes take the nearest centre.
func GridSample(x, grid *Tensor, mode Interpolation, opts GridSampleOptions) *Tensor {
	op := begin("GridSample", x, grid)
	defer op.end()
	op.checkImage(x)
	if x.Rank() != 4 || grid.Rank() != 4 || grid.Dim(0) != x.Dim(0) || grid.Dim(3) != 2 {
		op.fail("input %v does not match grid %v", x.view.Shape, grid.view.Shape)
	}
	if mode > Bicubic || opts.Outside > OutsideReflection {
		op.fail("mode %d or what is outside, %d, is unknown", mode, opts.Outside)
	}
	batch, channels, height, width := x.Dim(0), x.Dim(1), x.Dim(2), x.Dim(3)
	out := op.result(F32, batch, grid.Dim(1), grid.Dim(2), channels)
	if out.Len() == 0 {
		return channelsFirst(out, x)
	}

	points := op.dense(grid, F32).Reshape(batch, -1, 1, 1, 2)
	columns, across := gridAxis{opts, mode, float64(width)}.taps(points.Select(4, 0))
	rows, down := gridAxis{opts, mode, float64(height)}.taps(points.Select(4, 1))
	rows, down = rows.Transpose(2, 3), down.Transpose(2, 3)
	starts := Arange(points, I64, 0, batch*height, height).Reshape(batch, 1, 1, 1)
	indices := rows.Add(starts).MulScalar(float64(width)).Add(columns).MaskedFill(rows.Minimum(columns).LessScalar(0), -1)

	count := out.Len() / channels
	op.blend(out.Reshape(1, count, channels), op.channelsLast(x).Reshape(1, -1, channels),
		indices.Reshape(count, -1), down.Mul(across).Reshape(count, -1))
	return channelsFirst(out, x)
}

type gridAxis struct {
	GridSampleOptions
	mode Interpolation
	size float64
}

// taps returns, along the last dimension, the pixels around each coordinate and their weights. Those outside are -1.
func (a gridAxis) taps(coordinates *Tensor) (indices, weights *Tensor) {
	at := coordinates.AddScalar(1).MulScalar(a.size).SubScalar(1).DivScalar(2)
	if a.AlignCorners {
		at = coordinates.AddScalar(1).MulScalar((a.size - 1) / 2)
	}
	switch a.mode {
	case Bilinear:
		at = a.bringInside(at)
		indices = at.Floor().Add(Arange(at, F32, 0, 2, 1))
		weights = indices.Sub(at).Abs().ScaleAdd(-1, 1)
	case Bicubic:
		indices = at.Floor().Add(Arange(at, F32, -1, 3, 1))
		d := indices.Sub(at).Abs()
		near := d.ScaleAdd(cubicSharp+2, -(cubicSharp + 3)).Mul(d.Square()).AddScalar(1)
		far := d.ScaleAdd(cubicSharp, -cubicSharp).Mul(d.SubScalar(2).Square())
		indices, weights = a.bringInside(indices), Where(d.LessScalar(1), near, far)
	default:
		indices, weights = a.bringInside(at).Round(), OnesLike(at)
	}
	inside := indices.GreaterEqualScalar(0).LogicalAnd(indices.LessScalar(a.size))
	return indices.MaskedFill(inside.LogicalNot(), -1).To(I64), weights
}

func (a gridAxis) bringInside(at *Tensor) *Tensor {
	if a.Outside == OutsideZeros {
		return at
	}
	edge, span := -0.5, a.size
	if a.AlignCorners {
		edge, span = 0, a.size-1
	}
	if a.Outside == OutsideReflection && span > 0 {
		at = at.SubScalar(edge).RemainderScalar(2*span).SubScalar(span).Abs().ScaleAdd(-1, span+edge)
	}
	return at.Clamp(0, a.size-1)
}
