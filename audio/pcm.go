package audio

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// A pcmFormat describes samples of a fixed width.
type pcmFormat struct {
	width     int // bytes a sample
	bigEndian bool
	sample    func(littleEndian []byte) float32
}

// appendSamples decodes raw, which it may overwrite.
func (p pcmFormat) appendSamples(samples []float32, raw []byte) ([]float32, error) {
	samples = slices.Grow(samples, len(raw)/p.width)
	for ; len(raw) >= p.width; raw = raw[p.width:] {
		if p.bigEndian {
			slices.Reverse(raw[:p.width])
		}
		v := p.sample(raw)
		if v-v != 0 {
			return samples, errors.New("a sample is infinite or not a number")
		}
		samples = append(samples, v)
	}
	return samples, nil
}

// signedSample returns the decoder of integers that use the low bits of width bytes, from 1 to 4.
func signedSample(width, bits int) func([]byte) float32 {
	scale := 1 / float32(uint64(1)<<(bits-1))
	switch width {
	case 1:
		return func(b []byte) float32 { return scale * float32(int8(b[0])) }
	case 2:
		return func(b []byte) float32 { return scale * float32(int16(binary.LittleEndian.Uint16(b))) }
	case 3:
		return func(b []byte) float32 { return scale * float32(int32(int8(b[2]))<<16|int32(b[1])<<8|int32(b[0])) }
	}
	return func(b []byte) float32 { return scale * float32(int32(binary.LittleEndian.Uint32(b))) }
}

func unsignedSample(b []byte) float32 { return (float32(b[0]) - 128) / 128 }

func float32Sample(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }

func float64Sample(b []byte) float32 {
	return float32(math.Float64frombits(binary.LittleEndian.Uint64(b)))
}

// muLawSample and aLawSample follow ITU-T G.711: a sign, three bits of exponent and four of mantissa.
func muLawSample(b []byte) float32 {
	code := int(^b[0])
	magnitude := (code&15<<3+0x84)<<(code>>4&7) - 0x84
	return float32(magnitude*(1-code>>7*2)) / 32768
}

func aLawSample(b []byte) float32 {
	code := int(b[0] ^ 0x55)
	magnitude := code&15<<4 + 8
	if exponent := code >> 4 & 7; exponent > 0 {
		magnitude = (magnitude + 0x100) << (exponent - 1)
	}
	return float32(magnitude*(code>>7*2-1)) / 32768
}
