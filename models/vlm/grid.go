package vlm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/wick/wick/models/internal/settings"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// This file holds what the towers do with a grid of patches.

// merge puts each square of side×side cells of a grid, [rows, columns, width], into a row: [squares, side²×width].
func merge(grid *tensor.Tensor, side int) *tensor.Tensor {
	rows, columns := grid.Dim(0)/side, grid.Dim(1)/side
	return grid.Reshape(rows, side, columns, -1).Transpose(1, 2).Reshape(rows*columns, -1)
}

// pool averages each square of side×side cells of a grid, [rows, columns, width], to [squares, width].
func pool(grid *tensor.Tensor, side int) *tensor.Tensor {
	pooled := tensor.AvgPool2d(grid.Permute(2, 0, 1), tensor.PoolOptions{Kernel: [2]int{side, side}})
	return pooled.Permute(1, 2, 0).Flatten(0, 1)
}

// gridStep returns the step of a grid's patches, row by row, with their rows and columns as the second and third axes.
func gridStep(on tensor.Place, rows, columns int) *nn.Step {
	patches := rows * columns
	positions := [][]int{make([]int, patches), make([]int, patches), make([]int, patches)}
	for i := range patches {
		positions[rowAxis][i], positions[columnAxis][i] = i/columns, i%columns
	}
	return nn.NewStep(on, nn.Sequence{Tokens: patches, Inputs: &nn.Inputs{Positions: positions}})
}

const rowAxis, columnAxis = 1, 2

// axial is a tower's rope_parameters: half of a head's pairs turn with one axis, and half with the other.
type axial struct {
	Type  string  `json:"rope_type"`
	Theta float64 `json:"rope_theta"`
}

func (a axial) check(headDim int) error {
	return cmp.Or(
		settings.Refuse(fmt.Sprintf("rope_type %.40q", a.Type), a.Type != "" && a.Type != "default" && a.Type != "axial"),
		settings.Positive("rope_theta", a.Theta),
		settings.Multiple("the size of a head", headDim, "two pairs", 4),
	)
}

func (a axial) build(headDim, firstAxis, secondAxis int) *nn.RoPE {
	half := nn.NewRoPE(headDim/2, a.Theta).Frequencies
	return &nn.RoPE{
		Frequencies: slices.Concat(half, half),
		Axes:        slices.Concat(slices.Repeat([]int{firstAxis}, len(half)), slices.Repeat([]int{secondAxis}, len(half))),
	}
}

// patchesOf cuts pixels, [1, 3, height, width], into [patches, edge*edge*3].
func patchesOf(pixels *tensor.Tensor, edge int) *tensor.Tensor {
	return merge(pixels.Select(0, 0).Permute(1, 2, 0), edge)
}

// addGridPositions adds to each patch of x, [patches, width], a vector for its row and one for its column.
func addGridPositions(x, ofRows, ofColumns *tensor.Tensor) *tensor.Tensor {
	grid := x.Reshape(ofRows.Dim(0), ofColumns.Dim(0), -1)
	return grid.Add(ofRows.Unsqueeze(1)).Add(ofColumns).Flatten(0, 1)
}
