package quant

import "math"

// In the formats here a nibble picks one of sixteen unevenly spaced levels. Each run of 32 nibbles is ordered as in Q4_0.

// IQ4NLValues are the sixteen unevenly spaced levels of IQ4_NL.
var IQ4NLValues = [16]int8{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113}

// nearestIQ4NL gives the level nearest to x at index floor(2x) + 256.
var nearestIQ4NL = func() (nearest [512]uint8) {
	for q := 1; q < 16; q++ {
		for i := 256 + int(IQ4NLValues[q-1]) + int(IQ4NLValues[q]); i < len(nearest); i++ {
			nearest[i] = uint8(q)
		}
	}
	return nearest
}()

// IQ4_NL: d f16, nibbles. x = d·IQ4NLValues[q].
func decodeIQ4NL(dst []float32, block []byte) {
	d := half(block)
	for i, code := range unpack(block[2:], 0) {
		dst[i] = d * float32(IQ4NLValues[code])
	}
}

// encodeIQ4NL tries the element of largest magnitude near either end of the table, and refits the scale each time.
func encodeIQ4NL(block []byte, src []float32) {
	var best codes
	var bestScale, bestGain float32
	peak := reciprocal(extreme(src))
	for _, level := range [...]float32{-127, -135, -131, -123, -119, 105, 109, 113, 117, 121} {
		var q codes
		var xv, vv float32
		for i, x := range src {
			q[i] = nearestIQ4NL[floorWithin(2*x*peak*level+256, 511)]
			v := float32(IQ4NLValues[q[i]])
			xv, vv = xv+x*v, vv+v*v
		}
		if gain := xv * xv / vv; gain > bestGain {
			best, bestScale, bestGain = q, xv/vv, gain
		}
	}
	putHalf(block, bestScale)
	best.pack(block[2:])
}

// IQ4_XS: d f16, top bits uint16, low bits [4]byte, nibbles [128]byte. Group g of 32 has x = d·factor[g]·IQ4NLValues[q].
func decodeIQ4XS(dst []float32, block []byte) {
	d := half(block)
	for g, factor := range FactorsIQ4XS(block) {
		step := d * float32(factor)
		for i, code := range unpack(block[8+16*g:], 0) {
			dst[32*g+i] = step * float32(IQ4NLValues[code])
		}
	}
}

// FactorsIQ4XS unpacks a block's factors, which are stored in six bits with 32 added.
func FactorsIQ4XS(block []byte) (factors [8]int8) {
	top, low := uint32(le.Uint16(block[2:])), le.Uint32(block[4:])
	for g := range factors {
		factors[g] = int8(low>>(4*g)&15|top>>(2*g)&3<<4) - 32
	}
	return factors
}

// encodeIQ4XS tries each group's largest element near either end of the table.
func encodeIQ4XS(block []byte, src []float32) {
	putHalf(block, extreme(src)/(127*29))
	d := half(block)
	groups := batch{uneven: true}
	groups.load(src, 15)
	bottom, top := groups.around(d, -127, 1, 32), groups.around(d, 113, 1, 32)
	factor := func(g, trial int) int32 {
		if trial < 4 {
			return bottom.factor(g, trial)
		}
		return top.factor(g, trial-4)
	}
	best, chosen := groups.choose(8, func(g, trial int) (step, offset float32) { return d * float32(factor(g, trial)), 0 })
	var topBits, lowBits uint32
	for g, trial := range chosen {
		stored := uint32(factor(g, trial) + 32)
		topBits, lowBits = topBits|stored>>4<<(2*g), lowBits|stored&15<<(4*g)
		var q codes
		for i := range q {
			q[i] = best.unevenLevel(g, src[32*g+i])
		}
		q.pack(block[8+16*g:])
	}
	le.PutUint16(block[2:], uint16(topBits))
	le.PutUint32(block[4:], lowBits)
}

// FP4Values are twice the values of a four-bit float, E2M1.
var FP4Values = [16]int8{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}

// nearestFP4 gives the level nearest to a positive x at index floor(2x).
var nearestFP4 = [21]uint8{0, 1, 1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 7}

// ScaleMXFP4 returns 2^(e-128), which multiplies FP4Values.
func ScaleMXFP4(e uint8) float32 {
	if e < 2 {
		return math.Float32frombits(1 << 21 << e)
	}
	return math.Float32frombits(uint32(e-1) << 23)
}

// MXFP4: e uint8, nibbles. x = ScaleMXFP4(e)·FP4Values[q].
func decodeMXFP4(dst []float32, block []byte) {
	d := ScaleMXFP4(block[0])
	for i, code := range unpack(block[1:], 0) {
		dst[i] = d * float32(FP4Values[code])
	}
}

// encodeMXFP4 takes the better of two scales: the customary one, which puts the largest element between levels 8 and
// 16 and so may clip it, and twice that. Values that came from an MXFP4 block stay as they are.
func encodeMXFP4(block []byte, src []float32) {
	e := uint8(max(math.Float32bits(magnitude(src))>>23, 4) - 2)
	inverse := 1 / ScaleMXFP4(e)
	var fine, coarse codes
	var fineLoss, coarseLoss int32 // as integers, whose sum is the same in any order
	for i, x := range src {
		level, sign := float32(abs(x)*inverse), uint8(math.Float32bits(x)>>31<<3)
		a, b := nearestFP4[floorWithin(2*level, 20)], nearestFP4[floorWithin(level, 20)]
		fine[i], coarse[i] = a|sign, b|sign
		fixed := int32(level * 1024)
		errorA, errorB := fixed-1024*int32(FP4Values[a]), fixed-2048*int32(FP4Values[b])
		fineLoss, coarseLoss = fineLoss+errorA*errorA, coarseLoss+errorB*errorB
	}
	if coarseLoss < fineLoss {
		e, fine = e+1, coarse
	}
	block[0] = e
	fine.pack(block[1:])
}
