package main

import . "github.com/wick/wick/device/internal/cpu/asmgen/neon"

const prefetchDistance = 512

func (f format) multiply() {
	allSums, x, tokens, w := Param("sums"), Param("x"), Param("tokens"), Param("w")
	stride, groups := Param("stride"), Param("groups")
	header, factors, blocks := 16, 8*f.factors, 1
	if f.minimum {
		header = 32
	} else if f.exponent {
		header = 8
	}
	if f.factors > 0 {
		blocks = 8
	}
	size := factors + 32*f.bits
	decodeValues := f.valueDecoder()

	firstBlock, cursor := NewR(), NewR() // the block in the first group, and a token's Block
	oneBlock := func() {
		sums, unit, block := Copy(allSums), Copy(w), Copy(firstBlock)
		Times("group", groups, func() {
			for line := 0; line < size; line += 64 {
				Prefetch(block.At(prefetchDistance + line))
			}
			var d decoded
			f.decodeScales(&d, unit, block)
			decodeValues(&d, block, factors)
			Emit("MOVD %v, %v", x, cursor)
			Times("token", tokens, func() {
				f.accumulate(&d, sums, cursor)
				Advance(32, sums)
				Advance(blockSize, cursor)
			})
			Emit("ADD %v, %v", stride, unit)
			Emit("ADD %v, %v", stride, block)
		})
		Emit("MOVD %v, %v", cursor, x)
	}
	Times("unit", Arg("units"), func() {
		Emit("ADD $%d, %v, %v", header, w, firstBlock)
		if blocks > 1 {
			Times("block", "$8", func() {
				oneBlock()
				Advance(size, firstBlock)
			})
		} else {
			oneBlock()
		}
		Advance(header+blocks*size, w)
	})
}

// accumulate adds the products of the decoded block and one token's Block to that token's sums.
func (f format) accumulate(d *decoded, sums, x R) {
	totals := make([]Pair, len(d.scales))
	for part := range totals {
		if f.biases == nil {
			totals[part] = Pair{EachByte(0), EachByte(0)}
			continue
		}
		bias := NewR()
		Emit("ADD $%d, %v, %v", blockBiases+4*f.biases[part], x, bias)
		totals[part] = Pair{Broadcast(bias), Broadcast(bias)}
	}
	values := LoadPair(x.At(0))
	for i, word := range d.words {
		for side, total := range totals[i*len(totals)/8] {
			SDOTLane(i%4).Into(total, word[side], values[i/4])
		}
	}

	scaleAndSum, sum := Load(x.At(blockScale), 8), LoadPair(sums.At(0))
	for side := range sum {
		product := FMUL.Of(SCVTF.Of(totals[0][side]), d.scales[0][side])
		if len(totals) > 1 {
			FMLA.Into(product, SCVTF.Of(totals[1][side]), d.scales[1][side])
		}
		if f.minimum && f.factors > 0 {
			FMLSLane(1).Into(sum[side], d.minimum[side], scaleAndSum)
		} else if f.minimum {
			FMLALane(1).Into(sum[side], d.minimum[side], scaleAndSum)
		}
		FMLALane(0).Into(sum[side], product, scaleAndSum)
	}
	if f.minimum && f.split {
		firstSum := Load(x.At(blockFirstSum), 4)
		for side := range sum {
			FMLSLane(0).Into(sum[side], d.firstMinimum[side], firstSum)
		}
	}
	StorePair(sums.At(0), sum)
}
