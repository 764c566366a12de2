// Package array describes weights before they reach a device: bytes in a file, or rows computed from such bytes on
// demand. Computing a few rows at a time keeps the memory for converting a model small.
package array

import (
	"cmp"
	"math"
	"slices"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/loader/internal/mapped"
)

// Array is a row-major array. A row is its last dimension.
type Array struct {
	DType dtype.DType
	Shape []int

	File *mapped.File // the file that Data lies in, or nil
	Data []byte       // the elements or, if the array is computed, what they are computed from; nil if only described

	Unscaled bool // it was widened from 8-bit floats, which mean nothing without their scales

	compute func(dst []byte, first, n int) // fills dst with n rows
	exact   *Array                         // what To converted, if that was the last thing done
	strides []int                          // of the elements in Data, if they are not row-major
	parts   []Array                        // what a stack is computed from, in place of File
}

// Set holds arrays by name.
type Set map[string]Array

// HasData reports whether the elements of every array can be read.
func (s Set) HasData() bool {
	for _, a := range s {
		if a.Data == nil {
			return false
		}
	}
	return true
}

// Size returns the bytes that an array takes, or false if the shape does not suit the type or the size overflows.
func Size(d dtype.DType, shape []int) (int, bool) {
	count, bound := 1, 1
	for _, n := range shape {
		if n < 0 || n > math.MaxInt/8/bound {
			return 0, false
		}
		count, bound = count*n, bound*max(n, 1)
	}
	if d.IsQuantized() && (len(shape) == 0 || shape[len(shape)-1]%d.BlockLen() != 0) {
		return 0, false
	}
	return d.Bytes(count), true
}

// Bytes returns the size of the elements.
func (a Array) Bytes() int {
	size, _ := Size(a.DType, a.Shape)
	return size
}

// Computed reports whether the elements differ from Data.
func (a Array) Computed() bool { return a.compute != nil }

// IsMatrix reports whether a has two dimensions, some elements, and a float or quantised type.
func (a Array) IsMatrix() bool { return len(a.Shape) == 2 && a.IsReal() }

// IsReal reports whether a has some elements, of a float or quantised type. Only such arrays can be converted.
func (a Array) IsReal() bool { return (a.DType.IsFloat() || a.DType.IsQuantized()) && a.Bytes() > 0 }

func (a Array) width() int {
	if len(a.Shape) == 0 {
		return 1
	}
	return a.Shape[len(a.Shape)-1]
}

func (a Array) rowBytes() int { return a.DType.Bytes(a.width()) }

// read fills dst with n rows.
func (a Array) read(dst []byte, first, n int) {
	if a.Computed() {
		a.compute(dst, first, n)
	} else {
		copy(dst, a.Data[first*a.rowBytes():][:n*a.rowBytes()])
	}
}

// withRows lends n rows to use, without a copy if they are stored.
func (a Array) withRows(first, n int, use func(rows []byte)) {
	size := a.rowBytes()
	if !a.Computed() {
		use(a.Data[first*size:][:n*size])
		return
	}
	withBuffer(n*size, func(rows []byte) {
		a.compute(rows, first, n)
		use(rows)
	})
}

// Edit returns the array of type d whose rows are those of a after edit. The function gets several rows at once,
// starting at first, which it must not keep. It is called from many goroutines.
func (a Array) Edit(d dtype.DType, edit func(first int, values []float32)) Array {
	edited := a
	edited.DType, edited.exact = d, nil
	edited.compute = func(dst []byte, first, n int) {
		withBuffer(4*n*a.width(), func(buffer []byte) {
			values := raw.As[float32](buffer)
			a.withRows(first, n, func(rows []byte) { quant.Dequantize(a.DType, values, rows) })
			edit(first, values)
			quant.Quantize(d, dst, values)
		})
	}
	return edited
}

// To returns a in another float or quantised type.
func (a Array) To(d dtype.DType) Array {
	if a.DType == d {
		return a
	}
	converted := a.Edit(d, func(int, []float32) {})
	converted.exact = &a
	return converted
}

// Reorder returns the array whose row i is row from(i) of a.
func (a Array) Reorder(from func(i int) int) Array {
	reordered := a
	reordered.exact = nil
	reordered.compute = func(dst []byte, first, n int) {
		size := a.rowBytes()
		for i := range n {
			a.read(dst[i*size:][:size], from(first+i), 1)
		}
	}
	return reordered
}

// ReorderColumns returns the array whose column j is column from(j) of a. If a is the result of [Array.To], the
// columns move before that conversion, so that nothing is quantised twice.
func (a Array) ReorderColumns(from func(j int) int) Array {
	source, order := *cmp.Or(a.exact, &a), make([]int, a.width())
	for j := range order {
		order[j] = from(j)
	}
	return source.Edit(a.DType, func(_ int, values []float32) {
		stored := make([]float32, len(order))
		for row := range slices.Chunk(values, len(order)) {
			copy(stored, row)
			for j, column := range order {
				row[j] = stored[column]
			}
		}
	})
}

// Reshape returns a in another shape of the same size. A computed array must keep the length of its rows.
func (a Array) Reshape(shape ...int) Array {
	a.Shape, a.exact = shape, nil
	return a
}

// Narrow returns n indices of the first dimension, from first, of a stored array or a computed matrix.
func (a Array) Narrow(first, n int) Array {
	if a.Computed() {
		return a.Band(first, n)
	}
	size := a.Bytes() / a.Shape[0]
	a.Shape = append([]int{n}, a.Shape[1:]...)
	if a.Data != nil {
		a.Data = a.Data[first*size:][:n*size]
	}
	return a
}

// guard calls f while Data can be read.
func (a Array) guard(f func() error) error {
	if a.File == nil {
		return guardParts(a.parts, f)
	}
	return a.File.Read(func([]byte) error { return f() })
}

// Evict releases the file's pages under Data.
func (a Array) Evict() {
	if a.File != nil {
		a.File.Evict(a.Data)
	}
	for _, part := range a.parts {
		part.Evict()
	}
}

// Floats returns all the elements of a real array.
func (a Array) Floats() ([]float32, error) {
	if len(a.Data) == 0 {
		return nil, nil
	}
	a = a.To(dtype.F32)
	values := make([]float32, a.Bytes()/4)
	return values, a.Fill(raw.Bytes(values))
}

// Vector returns an F32 array that holds values.
func Vector(values []float32) Array {
	data := make([]byte, 4*len(values))
	quant.Quantize(dtype.F32, data, values)
	return Array{DType: dtype.F32, Shape: []int{len(values)}, Data: data}
}
