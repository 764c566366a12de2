package qgemm

import (
	"github.com/x448/float16"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
)

// decoded is 32 weights of one row. Weight i is scales[i/16]*values[i] + offsets[i/16].
type decoded struct {
	values          [BlockLen]int8
	scales, offsets [2]float32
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
			if f.hasMinimum() {
				dst[block*BlockLen+i] += d.offsets[i/16]
			}
		}
	}
}

// decode reads one row's part of the given block of a group.
func (d *decoded) decode(t dtype.DType, f layout, group []byte, lane, index int) {
	unit := group[index/f.blocks*f.unitSize():]
	block := unit[f.headerSize()+index%f.blocks*f.blockSize():]
	d.decodeScales(t, f, unit, block, lane)

	var table *[16]int8
	var zero uint8
	switch {
	case t == dtype.IQ4_NL, t == dtype.IQ4_XS:
		table = &quant.IQ4NLValues
	case t == dtype.MXFP4:
		table = &quant.FP4Values
	case !f.hasMinimum():
		zero = 1 << (f.bits - 1)
	}
	for i, word := range f.words(block[f.factorsSize()+4*lane:]) {
		for j := range 4 {
			value := int8(uint8(word>>(8*j)) - zero)
			if table != nil {
				value = table[value]
			}
			d.values[4*i+j] = value
		}
	}
}

func (d *decoded) decodeScales(t dtype.DType, f layout, unit, block []byte, lane int) {
	half := func(at int) float32 { return float16.Frombits(le.Uint16(unit[at+2*lane:])).Float32() }
	var scale, minimum float32
	switch f.header {
	case 1:
		scale = quant.ScaleMXFP4(unit[lane])
	case 2:
		scale = half(0)
	default:
		scale, minimum = half(0), half(2*f.rows)
	}
	for i := range 2 {
		switch t {
		case dtype.Q2_K:
			factor := block[i*f.rows+lane]
			d.scales[i], d.offsets[i] = scale*float32(factor&15), -(minimum * float32(factor>>4))
		case dtype.Q4_K, dtype.Q5_K:
			d.scales[i], d.offsets[i] = scale*float32(block[lane]), -(minimum * float32(block[f.rows+lane]))
		case dtype.Q3_K, dtype.Q6_K, dtype.IQ4_XS:
			d.scales[i], d.offsets[i] = scale*float32(int8(block[i%f.factors*f.rows+lane])), 0
		default:
			d.scales[i], d.offsets[i] = scale, minimum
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
