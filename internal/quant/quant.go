// Package quant converts between float32 and the block formats in which GGUF stores weights.
//
// Every format is little-endian. Its layout is given beside the function that decodes it.
package quant

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/x448/float16"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/raw"
)

// A codec converts one block or, for the float types, any number of elements.
type codec struct {
	decode func(dst []float32, block []byte)
	encode func(block []byte, src []float32)
}

var codecs = [256]codec{
	dtype.F64:    {decodeF64, encodeF64},
	dtype.F32:    {decodeF32, encodeF32},
	dtype.F16:    {decodeF16, encodeF16},
	dtype.BF16:   {decodeBF16, encodeBF16},
	dtype.Q8_0:   {decodeQ80, encodeQ80},
	dtype.Q4_0:   {decodeQ40, encodeQ40},
	dtype.Q4_1:   {decodeQ41, encodeQ41},
	dtype.Q5_0:   {decodeQ50, encodeQ50},
	dtype.Q5_1:   {decodeQ51, encodeQ51},
	dtype.IQ4_NL: {decodeIQ4NL, encodeIQ4NL},
	dtype.Q4_K:   {decodeQ4K, encodeQ4K},
	dtype.Q5_K:   {decodeQ5K, encodeQ5K},
	dtype.Q6_K:   {decodeQ6K, encodeQ6K},
	dtype.Q2_K:   {decodeQ2K, encodeQ2K},
	dtype.Q3_K:   {decodeQ3K, encodeQ3K},
	dtype.IQ4_XS: {decodeIQ4XS, encodeIQ4XS},
	dtype.MXFP4:  {decodeMXFP4, encodeMXFP4},
}

// kernels are the vectorised twins of codecs, where the processor has any. They convert any positive number of blocks
// that makes a multiple of kernelLen elements, to the same bits unless a block has a NaN or overflows its scale.
var kernels [256]codec

const kernelLen = 32

// Dequantize fills dst from the start of src, which holds elements of the quantised or float type d.
// The length of dst must be a whole number of blocks.
func Dequantize(d dtype.DType, dst []float32, src []byte) {
	if n := len(dst) - len(dst)%kernelLen; n > 0 && kernels[d].decode != nil {
		kernels[d].decode(dst[:n], src[:d.Bytes(n)])
		dst, src = dst[n:], src[d.Bytes(n):]
	}
	decodePortable(d, dst, src)
}

func decodePortable(d dtype.DType, dst []float32, src []byte) {
	length, size := stride(d, len(dst))
	for decode := codecs[d].decode; len(dst) > 0; dst, src = dst[length:], src[size:] {
		decode(dst[:length], src[:size])
	}
}

// Quantize stores src, a whole number of blocks, at the start of dst as the quantised or float type d.
//
// Q8_0, Q4_0, Q4_1, Q5_0 and Q5_1 come out exactly as llama.cpp writes them. The other block types search for the
// scales with the least error. Blocks are independent, so callers may split the work between goroutines.
func Quantize(d dtype.DType, dst []byte, src []float32) {
	if n := len(src) - len(src)%max(kernelLen, d.BlockLen()); n > 0 && kernels[d].encode != nil {
		kernels[d].encode(dst[:d.Bytes(n)], src[:n])
		dst, src = dst[d.Bytes(n):], src[n:]
	}
	encodePortable(d, dst, src)
}

func encodePortable(d dtype.DType, dst []byte, src []float32) {
	length, size := stride(d, len(src))
	for encode := codecs[d].encode; len(src) > 0; dst, src = dst[size:], src[length:] {
		encode(dst[:size], src[:length])
	}
}

// stride returns how many of n elements, and how many bytes, one call of d's codec handles.
func stride(d dtype.DType, n int) (length, size int) {
	if codecs[d].decode == nil || n%d.BlockLen() != 0 {
		panic(fmt.Sprintf("quant: cannot convert %d elements of %v", n, d))
	}
	if d.IsQuantized() {
		n = d.BlockLen()
	}
	return n, d.Bytes(n)
}

var le = binary.LittleEndian

func half(b []byte) float32 { return float16.Frombits(le.Uint16(b)).Float32() }

func putHalf(b []byte, x float32) { le.PutUint16(b, float16.Fromfloat32(x).Bits()) }

func decodeF16(dst []float32, src []byte) {
	for i := range dst {
		dst[i] = half(src[2*i:])
	}
}

func encodeF16(dst []byte, src []float32) {
	for i, x := range src {
		putHalf(dst[2*i:], x)
	}
}

func decodeBF16(dst []float32, src []byte) {
	for i := range dst {
		dst[i] = math.Float32frombits(uint32(le.Uint16(src[2*i:])) << 16)
	}
}

func encodeBF16(dst []byte, src []float32) {
	for i, x := range src {
		bits := math.Float32bits(x)
		if math.IsNaN(float64(x)) {
			bits |= 1 << 22 // so that dropping the low half cannot leave an infinity
		} else {
			bits += 0x7fff + bits>>16&1 // to nearest, ties to even
		}
		le.PutUint16(dst[2*i:], uint16(bits>>16))
	}
}

func decodeF32(dst []float32, src []byte) { copy(raw.Bytes(dst), src) }

func encodeF32(dst []byte, src []float32) { copy(dst, raw.Bytes(src)) }

func decodeF64(dst []float32, src []byte) {
	for i := range dst {
		dst[i] = float32(math.Float64frombits(le.Uint64(src[8*i:])))
	}
}

func encodeF64(dst []byte, src []float32) {
	for i, x := range src {
		le.PutUint64(dst[8*i:], math.Float64bits(float64(x)))
	}
}
