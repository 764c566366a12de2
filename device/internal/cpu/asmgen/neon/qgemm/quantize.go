package main

import (
	"math"

	. "github.com/wick/wick/device/internal/cpu/asmgen/neon"
)

// quantizeRow emits the rounding of a row of activations to Blocks that lie gap Blocks apart.
func quantizeRow() {
	dst, gap, x := Param("dst"), Param("gap"), Param("x")
	limit, least := Load(Constant(math.Float32bits(127)), 16), Load(Constant(math.Float32bits(1e-30)), 16)
	Times("block", Arg("blocks"), func() {
		var v, peaks []V
		for i := range 4 {
			p := LoadPair(x.At(32 * i))
			v = append(v, p[:]...)
			// As integers, magnitudes keep their order and a NaN beats them all.
			peaks = append(peaks, UMAX.Of(UMAX.Of(FABS.Of(p[0]), FABS.Of(p[1])), FABS.Of(FADDP.Of(p[0], p[1]))))
		}
		peak := DUP.Of(UMAXV.Of(ofFour(UMAX, UMAX, peaks)))
		inverse, scale := FDIV.Of(limit, FMAX.Of(peak, least)), FDIV.Of(peak, limit)
		for i := range v {
			v[i] = FCVTNS.Of(FMUL.Of(v[i], inverse))
		}
		StorePair(dst.At(0), Pair{ofFour(UZP1H, UZP1B, v), ofFour(UZP1H, UZP1B, v[4:])})

		first, second := ADDV.Of(ofFour(ADD, ADD, v)), ADDV.Of(ofFour(ADD, ADD, v[4:]))
		sum, zero := ADD.Of(first, second), EachByte(0)
		Store(dst.At(blockScale), 4, scale)
		Store(dst.At(blockSum), 4, FMUL.Of(SCVTF.Of(sum), scale))
		Store(dst.At(blockFirstSum), 4, FMUL.Of(SCVTF.Of(first), scale))
		for i, bias := range []struct {
			sum   V
			shift int
		}{{sum, 7}, {sum, 3}, {sum, 4}, {first, 5}, {second, 5}} {
			Store(dst.At(blockBiases+4*i), 4, SUB.Of(zero, SHL(bias.shift).Of(bias.sum)))
		}
		Advance(128, x)
		Emit("ADD %v<<6, %v", gap, dst) // times blockSize
	})
}

// ofFour combines four registers in pairs with inner, and the two results with outer.
func ofFour(inner, outer Op, v []V) V { return outer.Of(inner.Of(v[0], v[1]), inner.Of(v[2], v[3])) }
