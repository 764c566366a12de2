package tower

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Patches turns pictures into tokens.
type Patches struct {
	Projection *nn.Conv2d
	Positions  *tensor.Tensor // [side, side, hidden]
	Class      *tensor.Tensor // [hidden], with its position: a token that goes before the patches; or nil
}

// LoadPatches loads the projection. positions has a row for each patch, after one for any class token.
func (c VisionConfig) LoadPatches(projection nn.Params, positions, class *tensor.Tensor) *Patches {
	stride := tensor.Conv2dOptions{Stride: [2]int{c.PatchSize, c.PatchSize}}
	e := &Patches{Projection: nn.LoadConv2d(projection, c.Channels, c.Hidden, c.PatchSize, stride)}
	// A look-up widens a table of any type, a quantised one too.
	positions = tensor.Embedding(tensor.Arange(projection, tensor.I32, 0, positions.Dim(0), 1), positions)
	if class != nil {
		e.Class, positions = class.To(tensor.F32).Add(positions.Select(0, 0)), positions.Narrow(0, 1, positions.Dim(0)-1)
	}
	e.Positions = positions.Reshape(c.Side(), c.Side(), c.Hidden)
	return e
}

// Forward maps pixels, [batch, 3, height, width], to [batch, tokens, hidden]. Positions are interpolated for pictures
// of another size than in training.
func (e *Patches) Forward(pixels *tensor.Tensor) *tensor.Tensor {
	x := e.Projection.Forward(pixels).Permute(0, 2, 3, 1) // [batch, rows, columns, hidden]
	x.AddInPlace(e.positions(x))
	if x = x.Flatten(1, 2); e.Class == nil {
		return x
	}
	return tensor.Cat(1, e.Class.Reshape(1, 1, -1).Expand(x.Dim(0), 1, x.Dim(2)), x)
}

func (e *Patches) positions(x *tensor.Tensor) *tensor.Tensor {
	rows, columns := x.Dim(1), x.Dim(2)
	if rows == e.Positions.Dim(0) && columns == rows {
		return e.Positions
	}
	grid := e.Positions.Permute(2, 0, 1).Unsqueeze(0)
	return tensor.Interpolate(grid, rows, columns, tensor.InterpolateOptions{Mode: tensor.Bicubic}).Permute(0, 2, 3, 1)
}
