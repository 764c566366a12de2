// Package qgemm multiplies by quantised weights in 8-bit integer arithmetic, on one thread.
//
// Weights are kept in groups of rows, interleaved four bytes at a time. A vector then holds four consecutive
// weights of each of its rows, its product with four broadcast activations sums within each row's own lane, and no kernel
// ever adds across lanes. A kernel decodes 32 weights of a group once and applies them to a whole tile of tokens,
// so it serves decode and prefill, and a token's result does not depend on its batch.
package qgemm

import (
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/round"
)

// BlockLen is the number of consecutive weights, and of activations, that share a scale.
const BlockLen = 32

// format describes a group's layout. The group is a run of units, each of which holds one GGUF block of every row:
//
//	scale    F16, or one byte, for each row
//	minimum  F16 for each row, if the type has one
//	blocks   1 or 8, each of 32 weights:
//	  factors  in units of 8, one or two bytes for each row: the first of every row, then the second
//	  planes   as many as the type has bits, each a 32-bit word for each row
//
// Let word i be the unsigned values of weights 4i to 4i+3, a byte each. Plane i has word i in the low bits of its
// bytes. The bits left over, taken from the first plane on and from low to high, hold the words that have no plane.
type format struct {
	bits    int
	header  int // the bytes of a row's scale and minimum
	factors int // the bytes of a row's factors, in each block
	blocks  int
}

var formats = [...]format{
	dtype.Q8_0:   {8, 2, 0, 1}, // scale * (value - 128)
	dtype.IQ4_NL: {4, 2, 0, 1}, // scale * table[value]
	dtype.MXFP4:  {4, 1, 0, 1}, // likewise, and the scale is an exponent of one byte
	dtype.Q4_0:   {4, 2, 0, 1}, // scale * (value - 8)
	dtype.Q5_0:   {5, 2, 0, 1}, // scale * (value - 16)
	dtype.Q4_1:   {4, 4, 0, 1}, // scale * value + minimum
	dtype.Q5_1:   {5, 4, 0, 1},
	dtype.Q4_K:   {4, 4, 2, 8}, // scale * first factor * value - minimum * second factor
	dtype.Q5_K:   {5, 4, 2, 8},
	dtype.Q2_K:   {2, 4, 2, 8}, // scale * low nibble * value - minimum * high nibble, of a factor for each 16 weights
	dtype.Q3_K:   {3, 2, 2, 8}, // scale * factor * (value - 4), with a signed factor for each 16 weights
	dtype.Q6_K:   {6, 2, 2, 8}, // likewise, with value - 32
	dtype.IQ4_XS: {4, 2, 1, 8}, // scale * signed factor * table[value]
}

func (f format) hasMinimum() bool { return f.header == 4 }

// piece is a run of bits of a word that has no plane of its own: word |= plane >> shift & mask.
type piece struct {
	word, plane, shift uint8
	mask               uint32
}

// pieces holds the pieces of a block, by the number of bits in a value.
var pieces = [...][]piece{2: piecesOf(2), 3: piecesOf(3), 4: piecesOf(4), 5: piecesOf(5), 6: piecesOf(6), 8: nil}

func piecesOf(bits uint8) (list []piece) {
	spare := 8 - bits
	for bit := uint8(0); bit < bits*spare; {
		to, from := bit%bits, bits+bit%spare
		width := min(bits-to, 8-from)
		list = append(list, piece{bits + bit/bits, bit / spare, from - to, (1<<width - 1) << to * 0x01010101})
		bit += width
	}
	return list
}

// layout is a format for groups of some number of rows.
type layout struct {
	format
	rows int
}

func (l layout) headerSize() int { return l.header * l.rows }

func (l layout) factorsSize() int { return l.factors * l.rows }

func (l layout) planeSize() int { return 4 * l.rows }

func (l layout) blockSize() int { return l.factorsSize() + l.bits*l.planeSize() }

func (l layout) unitSize() int { return l.headerSize() + l.blocks*l.blockSize() }

// Weights is a quantised matrix in the interleaved layout of a set of kernels.
type Weights struct {
	Data    []byte
	DType   dtype.DType
	Cols    int
	Kernels *Kernels
}

func (w Weights) layout() layout { return layout{formats[w.DType], w.Kernels.GroupRows} }

// Size returns the bytes in so many rows, whose last group is padded with zeros.
func (w Weights) Size(rows int) int { return round.DivUp(rows, w.Kernels.GroupRows) * w.groupSize() }

func (w Weights) groupSize() int { return w.Cols / w.DType.BlockLen() * w.layout().unitSize() }
