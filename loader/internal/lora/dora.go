package lora

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/blas/blas32"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/loader/internal/array"
)

// An edit changes some rows of a matrix, from the given one.
type edit = func(first int, rows []float32)

// withMagnitudes follows an update with DoRA's scaling, which learns the length of each output's weights apart from
// their direction. An output is a row, or a column of an embedding.
func withMagnitudes(base array.Array, update edit, magnitudes array.Array, isEmbedding bool) (edit, error) {
	outputs, width := base.Shape[0], base.Shape[1]
	if isEmbedding {
		outputs = width
	}
	lengths, err := magnitudes.Floats()
	if err != nil {
		return nil, err
	}
	if len(lengths) != outputs {
		return nil, fmt.Errorf("use_dora is set, and there are %d magnitudes for %d outputs", len(lengths), outputs)
	}
	if !isEmbedding {
		return func(first int, rows []float32) {
			update(first, rows)
			for i := range len(rows) / width {
				row := blas32.Vector{N: width, Data: rows[i*width:], Inc: 1}
				blas32.Scal(lengths[first+i]/blas32.Nrm2(row), row)
			}
		}, nil
	}
	updated, err := base.Edit(dtype.F32, update).Floats()
	squares := make([]float64, width)
	for i, value := range updated {
		squares[i%width] += float64(value) * float64(value)
	}
	return func(first int, rows []float32) {
		update(first, rows)
		for i := range rows {
			rows[i] *= lengths[i%width] / float32(math.Sqrt(squares[i%width]))
		}
	}, err
}
