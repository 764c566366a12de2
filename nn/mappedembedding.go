package nn

import (
	"slices"

	"github.com/wick/wick/tensor"
)

// A rowSource is a Source that can read some rows of a matrix without loading it, as package loader's Weights can.
type rowSource interface {
	Rows(name string) (shape []int, read func(dst []float32, rows []int) error)
}

// LoadMappedEmbedding is [LoadEmbedding] for a table that is too large to be worth loading. It stays in the
// checkpoint's file, whatever its type and the device, and each call reads the rows that it needs. The checkpoint must
// therefore stay open. From a source that has no file, the table is loaded.
func LoadMappedEmbedding(p Params, count, width int) Layer {
	source, ok := p.source.(rowSource)
	if !ok {
		return LoadEmbedding(p, count, width)
	}
	shape, read := source.Rows(p.prefix + "weight")
	if !slices.Equal(shape, []int{count, width}) {
		return LoadEmbedding(p, count, width) // which reports what is wrong
	}
	return Func(func(ids *tensor.Tensor) *tensor.Tensor {
		if !ids.DType().IsInteger() {
			fail("Embedding", "needs integer ids, not %v", ids.DType())
		}
		vectors := make([]float32, ids.Len()*width)
		if err := read(vectors, tensor.ToSlice[int](ids)); err != nil {
			fail("Embedding", "%w", err)
		}
		return tensor.FromSlice(ids, vectors, append(ids.Shape(), width)...)
	})
}
