package qgemm

import (
	"encoding/binary"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
)

var le = binary.LittleEndian

// The values of 32 weights, a byte each, so that shifts and masks move eight at once.
type values [4]uint64

const eachByte = 0x0101010101010101

// WriteRows stores the rows in [lo, hi) of a matrix that is given as GGUF blocks, whose layouts package quant
// describes. lo is the first row of a group.
func (w Weights) WriteRows(lo, hi int, matrix []byte) {
	stride, width := w.DType.Bytes(w.Cols), w.Kernels.GroupRows
	for ; w.Kernels.repack != nil && lo+repackRows <= hi; lo += repackRows {
		group, src := w.Data[lo/width*w.groupSize():][:w.groupSize()], matrix[lo*stride:][:repackRows*stride]
		w.Kernels.repack[w.DType](&group[0], lo%width, width, &src[0], stride, w.Cols/w.DType.BlockLen())
	}
	for ; lo < hi; lo++ {
		w.writeRow(lo, matrix[lo*stride:])
	}
}

// headerOffsets says where the scale is in the GGUF blocks that do not start with it.
var headerOffsets = [len(formats)]int{dtype.Q2_K: 80, dtype.Q3_K: 108, dtype.Q6_K: 208}

func (w Weights) writeRow(row int, src []byte) {
	f, lane, srcSize := w.layout(), row%w.Kernels.GroupRows, w.DType.Bytes(w.DType.BlockLen())
	unit := w.Data[row/f.rows*w.groupSize():]
	for range w.Cols / w.DType.BlockLen() {
		switch header := src[headerOffsets[w.DType]:]; f.header {
		case 1:
			unit[lane] = header[0]
		case 4:
			le.PutUint16(unit[2*f.rows+2*lane:], le.Uint16(header[2:]))
			fallthrough
		default:
			le.PutUint16(unit[2*lane:], le.Uint16(header))
		}
		if f.blocks == 1 {
			f.putPlanes(unit[f.headerSize()+4*lane:], plainValues(f.bits, src[f.header:]))
		} else {
			f.putSuperBlock(w.DType, unit[f.headerSize():], lane, src)
		}
		unit, src = unit[f.unitSize():], src[srcSize:]
	}
}

// plainValues reads the values of a block of 32, from just after its scale and minimum.
func plainValues(bits int, src []byte) (v values) {
	if bits == 8 {
		for i := range v {
			v[i] = le.Uint64(src[8*i:]) ^ 0x80*eachByte
		}
		return v
	}
	var fifth uint32
	if bits == 5 {
		fifth, src = le.Uint32(src), src[4:]
	}
	a, b := le.Uint64(src), le.Uint64(src[8:])
	for i, nibbles := range [...]uint64{a, b, a >> 4, b >> 4} {
		// Bit j of the byte is picked out in byte j, and the addition carries it to that byte's top.
		picked := uint64(byte(fifth>>(8*i))) * eachByte & 0x8040201008040201
		v[i] = nibbles&(0x0f*eachByte) | (picked+0x7f*eachByte)>>3&(0x10*eachByte)
	}
	return v
}

func (f layout) putSuperBlock(t dtype.DType, dst []byte, lane int, src []byte) {
	factors := factorsOf(t, src)
	for i := range 8 {
		block := dst[i*f.blockSize():]
		for j := range f.factors {
			block[j*f.rows+lane] = factors[i*f.factors+j]
		}
		f.putPlanes(block[f.factorsSize()+4*lane:], superValues(t, src, i))
	}
}

// factorsOf reads the factors of a block of 256, in the order of its blocks of 32.
func factorsOf(t dtype.DType, src []byte) (factors [16]byte) {
	switch t {
	case dtype.Q2_K:
		copy(factors[:], src)
	case dtype.Q6_K:
		copy(factors[:], src[192:])
	case dtype.Q3_K:
		for i, factor := range quant.FactorsQ3K(src) {
			factors[i] = byte(factor)
		}
	case dtype.IQ4_XS:
		for i, factor := range quant.FactorsIQ4XS(src) {
			factors[i] = byte(factor)
		}
	default:
		scales, mins := quant.ScalesK(src[4:16])
		for i := range scales {
			factors[2*i], factors[2*i+1] = scales[i], mins[i]
		}
	}
	return factors
}

// superValues reads the i-th 32 values of a block of 256.
func superValues(t dtype.DType, src []byte, i int) values {
	switch t {
	case dtype.Q2_K:
		return bitsOf(src[16+i/4*32:], i%4*2, 3)
	case dtype.Q3_K:
		return join(bitsOf(src[32+i/4*32:], i%4*2, 3), bitsOf(src, i, 1), 2)
	case dtype.Q4_K:
		return bitsOf(src[16+i/2*32:], i%2*4, 0x0f)
	case dtype.Q5_K:
		return join(bitsOf(src[48+i/2*32:], i%2*4, 0x0f), bitsOf(src[16:], i, 1), 4)
	case dtype.Q6_K:
		return join(bitsOf(src[i/4*64+i%2*32:], i/2%2*4, 0x0f), bitsOf(src[128+i/4*32:], i%4*2, 3), 4)
	default:
		return plainValues(4, src[8+16*i:])
	}
}

// join returns low | high << shift.
func join(low, high values, shift int) values {
	for i := range low {
		low[i] |= high[i] << shift
	}
	return low
}

// bitsOf returns b >> shift & mask for each of 32 bytes.
func bitsOf(src []byte, shift int, mask uint64) (v values) {
	for i := range v {
		v[i] = le.Uint64(src[8*i:]) >> shift & (mask * eachByte)
	}
	return v
}

// putPlanes writes one row's word of each plane.
func (f layout) putPlanes(dst []byte, v values) {
	words := [8]uint32{
		uint32(v[0]), uint32(v[0] >> 32), uint32(v[1]), uint32(v[1] >> 32),
		uint32(v[2]), uint32(v[2] >> 32), uint32(v[3]), uint32(v[3] >> 32),
	}
	for _, p := range pieces[f.bits] {
		words[p.plane%8] |= words[p.word%8] & p.mask << (p.shift % 8)
	}
	for i, word := range words[:f.bits] {
		le.PutUint32(dst[i*f.planeSize():], word)
	}
}
