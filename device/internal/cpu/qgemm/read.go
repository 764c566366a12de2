package qgemm

import (
	"github.com/x448/float16"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
)

// decoded is 32 weights of one row. Weight i is scales[i/16]*values[i] + offset.
type decoded struct {
	values [BlockLen]int8
	scales [2]float32
	offset float32
}

// ReadRow dequantises a row.
func (w Weights) ReadRow(dst []float32, row int) {
	f := w.layout()
	group := w.Data[row/f.rows*w.groupSize():]
	var d decoded
	for block := range w.Cols / BlockLen {
		d.decode(w.DType, f, group, row%f.rows, block)
		for i, v := range d.values {
			dst[block*BlockLen+i] = d.scales[i/16] * float32(v)
			if f.minimum {
				dst[block*BlockLen+i] += d.offset
			}
		}
	}
}

// decode reads one row's part of the given block of a group.
func (d *decoded) decode(t dtype.DType, f layout, group []byte, lane, index int) {
	unit := group[index/f.blocks*f.unitSize():]
	block := unit[f.headerSize()+index%f.blocks*f.blockSize():]
	half := func(at int) float32 { return float16.Frombits(le.Uint16(unit[at+2*lane:])).Float32() }

	scale := half(0)
	d.scales, d.offset = [2]float32{scale, scale}, 0
	switch {
	case t == dtype.Q6_K:
		d.scales = [2]float32{scale * float32(int8(block[lane])), scale * float32(int8(block[f.rows+lane]))}
	case f.blocks > 1:
		scale *= float32(block[lane])
		d.scales, d.offset = [2]float32{scale, scale}, -(half(2*f.rows) * float32(block[f.rows+lane]))
	case f.minimum:
		d.offset = half(2 * f.rows)
	}

	for i, word := range f.words(block[f.factorsSize()+4*lane:]) {
		for j := range 4 {
			value := uint8(word >> (8 * j))
			if t == dtype.IQ4_NL {
				value = uint8(quant.IQ4NLValues[value])
			} else if !f.minimum {
				value -= 1 << (f.bits - 1)
			}
			d.values[4*i+j] = int8(value)
		}
	}
}

// words undoes putPlanes.
func (f layout) words(planes []byte) (words [8]uint32) {
	for i := range f.bits {
		words[i] = le.Uint32(planes[i*f.planeSize():]) & ((1<<f.bits - 1) * 0x01010101)
	}
	for _, p := range pieces[f.bits] {
		words[p.word] |= le.Uint32(planes[int(p.plane)*f.planeSize():]) >> p.shift & p.mask
	}
	return words
}
