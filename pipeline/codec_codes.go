package pipeline

import (
	"iter"
	"maps"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/tensor"
)

// Codes is sound as a [Codec] represents it: a row for each codebook, with a code for each frame. The first rows
// alone are the same sound at a lower bit rate.
type Codes [][]int

// Frames returns the length of the rows.
func (c Codes) Frames() int {
	if len(c) == 0 {
		return 0
	}
	return len(c[0])
}

// Chunks yields the codes in pieces of n frames, of which the last may be shorter. They share c's memory.
func (c Codes) Chunks(n int) iter.Seq[Codes] {
	n = max(n, 1)
	return func(yield func(Codes) bool) {
		for start := 0; start < c.Frames(); start += n {
			piece := make(Codes, len(c))
			for i, row := range c {
				row = row[min(start, len(row)):]
				piece[i] = slices.Clip(row[:min(n, len(row))])
			}
			if !yield(piece) {
				return
			}
		}
	}
}

// extend appends the frames of more, which has as many rows.
func (c Codes) extend(more Codes) {
	for i := range c {
		c[i] = append(c[i], more[i]...)
	}
}

// codesName is the name of the tensor in a file of codes.
const codesName = "codes"

// Save writes a safetensors file with one I64 tensor, "codes", of shape [codebooks, frames]. If it fails, a file
// that was already at path is left as it was.
func (c Codes) Save(path string) error {
	if err := c.checkRows(); err != nil {
		return err
	}
	return loader.SaveTensors(path, map[string]*tensor.Tensor{codesName: c.tensor(device.CPU())})
}

// LoadCodes reads a file as [Codes.Save] writes it. The integers may be of any type, and may have a leading batch
// dimension of 1, as those of transformers do.
func LoadCodes(path string) (Codes, error) {
	tensors, err := loader.LoadTensors(path, device.CPU())
	if err != nil {
		return nil, err
	}
	t := tensors[codesName]
	if t == nil {
		names := slices.Sorted(maps.Keys(tensors))
		return nil, invalid("%s has no tensor %q; its first are %q", path, codesName, names[:min(len(names), 3)])
	}
	if t.Rank() == 3 {
		t = t.Squeeze(0)
	}
	const maxCodebooks = 1 << 16 // An empty tensor can claim any number.
	if t.Rank() != 2 || !t.DType().IsInteger() || t.Dim(0) > maxCodebooks {
		return nil, invalid("%s: the codes must be integers of shape [codebooks, frames], not %v of shape %v", path, t.DType(), t.Shape())
	}
	return codesOf(t), nil
}

func (c Codes) checkRows() error {
	for i, row := range c {
		if len(row) != c.Frames() {
			return invalid("codebook %d has %d frames, and codebook 0 has %d", i, len(row), c.Frames())
		}
	}
	return nil
}

func (c Codes) tensor(on tensor.Place) *tensor.Tensor {
	return tensor.FromSlice(on, slices.Concat(c...), len(c), c.Frames())
}

func codesOf(t *tensor.Tensor) Codes {
	c, flat, frames := make(Codes, t.Dim(0)), tensor.ToSlice[int](t), t.Dim(1)
	for i := range c {
		c[i] = flat[i*frames:][:frames:frames]
	}
	return c
}
