package main

import . "github.com/wick/wick/device/internal/cpu/asmgen/neon"

// decoded is one block of a group, which stays in registers while the tokens go by. A Pair has a lane for each row.
type decoded struct {
	words   [8]Pair // signed bytes
	scales  []Pair  // one, or one for each half
	minimum Pair    // The K types subtract it.

	firstMinimum Pair // what Q2_K subtracts besides, in the first half
}

// decodeScales reads a unit's header and, in the K types, the factors at the start of the block.
func (f format) decodeScales(d *decoded, unit, block R) {
	if f.exponent {
		one := Load(Constant(1), 16) // The two smallest scales, which are subnormal, become zero.
		e := widen(UXTLB, Load(unit.At(0), 8))
		d.scales = []Pair{{SHL(23).Of(UQSUB.Of(e[0], one)), SHL(23).Of(UQSUB.Of(e[1], one))}}
		return
	}
	scale := LoadF16(unit.At(0))
	d.scales = []Pair{scale}
	if f.minimum {
		d.minimum = LoadF16(unit.At(16))
	}
	factors := func(extend Op, i int) Pair { return widen(extend, Load(block.At(8*i), 8)) }
	switch {
	case f.split && f.minimum: // Each factor is a scale and a minimum, a nibble each.
		first, second, nibble := Load(block.At(0), 8), Load(block.At(8), 8), EachByte(15)
		d.scales = []Pair{times(scale, widen(UXTLB, AND.Of(first, nibble))), times(scale, widen(UXTLB, AND.Of(second, nibble)))}
		a, b := widen(UXTLB, USHRB(4).Of(first)), widen(UXTLB, USHRB(4).Of(second))
		d.firstMinimum, d.minimum = times(d.minimum, Pair{SUB.Of(a[0], b[0]), SUB.Of(a[1], b[1])}), times(d.minimum, b)
	case f.split:
		d.scales = []Pair{times(scale, factors(SXTLB, 0)), times(scale, factors(SXTLB, 1))}
	case f.factors == 2:
		d.scales[0], d.minimum = times(scale, factors(UXTLB, 0)), times(d.minimum, factors(UXTLB, 1))
	case f.factors == 1:
		d.scales[0] = times(scale, factors(SXTLB, 0))
	}
}

// widen turns eight bytes into words. extend says whether they are signed.
func widen(extend Op, bytes V) Pair {
	halves := extend.Of(bytes)
	return Pair{SXTL.Of(halves), SXTL2.Of(halves)}
}

// times multiplies floats by integers.
func times(p, integers Pair) Pair {
	return Pair{FMUL.Of(p[0], SCVTF.Of(integers[0])), FMUL.Of(p[1], SCVTF.Of(integers[1]))}
}

// valueDecoder loads its constants, and returns the function that reads a block's planes from the given offset on.
func (f format) valueDecoder() func(d *decoded, block R, offset int) {
	var mask, table V
	if f.bits == 8 {
		mask = EachByte(0x80)
	} else {
		mask = EachByte(1<<f.bits - 1)
	}
	if f.table != nil {
		table = Load(Constant(f.table...), 16)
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
				if f.table != nil {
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
