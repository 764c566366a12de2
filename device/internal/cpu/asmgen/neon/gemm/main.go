// Command gemm generates the NEON kernels of package gemm.
package main

import . "github.com/wick/wick/device/internal/cpu/asmgen/neon"

// element is a type of weight, with the way to load eight of them as floats.
type element struct {
	name string
	size int
	load func(from Mem) Pair
}

func main() {
	f32, f16, bf16 := element{"F32", 4, LoadPair}, element{"F16", 2, LoadF16}, element{"BF16", 2, LoadBF16}
	i8 := element{"I8", 1, func(from Mem) Pair {
		halves := SXTLB.Of(Load(from, 8))
		return Pair{SCVTF.Of(SXTL.Of(halves)), SCVTF.Of(SXTL2.Of(halves))}
	}}
	for _, e := range []element{f32, f16, i8} {
		for rows := 1; rows <= 6; rows++ {
			tile(e, rows, 1)
		}
		// Four pipes with a latency of four cycles need sixteen sums in flight, so few rows take several panels.
		tile(e, 1, 4)
		tile(e, 2, 2)
		tile(e, 3, 2)
	}
	for _, e := range []element{f32, f16, bf16} {
		transpose(e)
		for tokens := 1; tokens <= 3; tokens++ {
			dot(e, tokens)
		}
	}
	Generate()
}

// zeros returns a matrix of sums.
func zeros(rows, pairs int) [][]Pair {
	sums := make([][]Pair, rows)
	for row := range sums {
		for range pairs {
			sums[row] = append(sums[row], Pair{EachByte(0), EachByte(0)})
		}
	}
	return sums
}

// transpose emits the widening of eight rows of weights into eight columns of a panel, over a multiple of eight elements.
func transpose(e element) {
	Function("transpose"+e.name, "(panel *float32, w *byte, wStride, k int)", func() {
		panel, rows := Param("panel"), Rows(Param("w"), Param("wStride"), 8)
		Repeat("loop", Param("k"), 8, func() {
			var square [8]Pair
			for i, row := range rows {
				square[i] = e.load(row.At(0))
			}
			for i, column := range Transpose(square) {
				StorePair(panel.At(64*i), column)
			}
			Advance(8*e.size, rows...)
			Advance(8*64, panel)
		})
	})
}
