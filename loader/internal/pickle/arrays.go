package pickle

import (
	"fmt"
	"slices"

	"github.com/wick/wick/loader/internal/array"
)

// Tensors may share and repeat elements, so a small file can describe any amount of memory. Their sizes may add up to
// maxSharing times the file's, and spareBytes more.
const maxSharing, spareBytes = 16, 64 << 20

// arrays returns the tensors of a state dict.
func arrays(root any, fileSize int) (array.Set, error) {
	var items []any
	if d, ok := root.(*dict); ok {
		items = d.items
	}
	set, room := array.Set{}, maxSharing*fileSize+spareBytes
	for item := range slices.Chunk(items, 2) {
		name, isNamed := item[0].(string)
		v, isTensor := item[1].(*view)
		if !isNamed || !isTensor {
			continue
		}
		a, ok := v.array()
		if !ok {
			return nil, damaged("tensor %.100q, of shape %v, does not fit its storage", name, v.shape)
		}
		if room -= a.Bytes(); room < 0 {
			return nil, fmt.Errorf("the tensors repeat their elements to over %d times the file's size; %s",
				maxSharing, resaveAdvice)
		}
		set[name] = a
	}
	if _, ok := root.(*dict); !ok || len(set) == 0 && len(items) > 0 {
		return nil, fmt.Errorf("the file holds something other than tensors by name, such as a training checkpoint; %s",
			resaveAdvice)
	}
	return set, nil
}

// array returns the view as an array, or false if it reaches outside its storage.
func (v *view) array() (array.Array, bool) {
	a := array.Array{DType: v.dtype, Shape: append([]int{}, v.shape...)}
	size, ok := array.Size(v.dtype, v.shape)
	if !ok || len(v.strides) != len(v.shape) {
		return a, false
	}
	if size == 0 {
		return a, true
	}
	stored := len(v.storage.data) / v.dtype.Bytes(1)
	if v.offset < 0 || v.offset >= stored {
		return a, false
	}
	last, rowMajor, step := v.offset, true, 1
	for dim, length := range slices.Backward(v.shape) {
		if length == 1 {
			continue
		}
		stride := v.strides[dim]
		if stride < 0 || stride > (stored-1-last)/(length-1) {
			return a, false
		}
		last, rowMajor, step = last+stride*(length-1), rowMajor && stride == step, step*length
	}
	a.Data = v.storage.data[v.dtype.Bytes(v.offset):v.dtype.Bytes(last+1)]
	if rowMajor {
		return a, true
	}
	return a.Strided(v.strides), true
}
