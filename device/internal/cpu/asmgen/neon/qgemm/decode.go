package main

import . "github.com/wick/wick/device/internal/cpu/asmgen/neon"

// decoded is one block of a group, which stays in registers while the tokens go by. A Pair has a lane for each row.
type decoded struct {
	words   [8]Pair // signed bytes
	scales  []Pair  // one, or one for each half
	minimum Pair    // The K types subtract it.
}

// decodeScales reads a unit's header and, in the K types, the factors at the start of the block.
func (f format) decodeScales(d *decoded, unit, block R) {
	scale := LoadF16(unit.At(0))
	d.scales = []Pair{scale}
	if f.minimum {
		d.minimum = LoadF16(unit.At(16))
	}
	byFactor := func(p Pair, widen Op, at int) Pair {
		factors := widen.Of(Load(block.At(at), 8))
		return Pair{FMUL.Of(p[0], SCVTF.Of(SXTL.Of(factors))), FMUL.Of(p[1], SCVTF.Of(SXTL2.Of(factors)))}
	}
	if f.bits == 6 {
		d.scales = []Pair{byFactor(scale, SXTLB, 0), byFactor(scale, SXTLB, 8)}
	} else if f.super {
		d.scales[0], d.minimum = byFactor(scale, UXTLB, 0), byFactor(d.minimum, UXTLB, 8)
	}
}

// valueDecoder loads its constants, and returns the function that reads a block's planes from the given offset on.
func (f format) valueDecoder() func(d *decoded, block R, offset int) {
	var mask, table V
	if f.bits == 8 {
		mask = EachByte(0x80)
	} else {
		mask = EachByte(1<<f.bits - 1)
	}
	if f.table {
		table = Load(Constant(0xbfad9881, 0xf6eaddcf, 0x26190d01, 0x71594535), 16) // quant.IQ4NLValues
	}
	return func(d *decoded, block R, offset int) {
		for i := range f.bits {
			d.words[i] = LoadPair(block.At(offset + 32*i))
		}
		for side := range 2 {
			f.gatherSpareBits(&d.words, side, mask)
			for i := range d.words {
				word := d.words[i][side]
				if f.bits == 8 {
					EOR.Into(word, word, mask) // SDOT has no form for unsigned times signed.
				} else if i < f.bits {
					AND.Into(word, word, mask)
				}
				if f.table {
					TBL.Into(word, table, word)
				}
			}
		}
	}
}

// gatherSpareBits makes the words that have no plane from the high bits of the planes.
func (f format) gatherSpareBits(words *[8]Pair, side int, mask V) {
	spare := 8 - f.bits
	for bit := 0; bit < f.bits*spare; {
		word, to := &words[f.bits+bit/f.bits][side], bit%f.bits
		plane, from := words[bit/spare][side], f.bits+bit%spare
		if piece := USHRB(from).Of(plane); to == 0 {
			*word = piece
		} else {
			SLIB(to).Into(*word, piece)
		}
		if to+8-from > f.bits { // The rest of the piece belongs to the next word.
			AND.Into(*word, *word, mask)
		}
		bit += min(f.bits-to, 8-from)
	}
}
