// Package raw sees the same memory as elements or as bytes, without copying. The elements must hold no pointers.
// Every processor that Wick runs on is little-endian, so the bytes are also those of the file formats.
package raw

import "unsafe"

// Bytes returns the memory of values.
func Bytes[T any](values []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(element)))
}

// As returns the whole elements in bytes, which must be aligned for T.
func As[T any](bytes []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(element)))
}
