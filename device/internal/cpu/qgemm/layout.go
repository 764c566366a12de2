// Package qgemm multiplies by quantised weights in 8-bit integer arithmetic, on one thread.
//
// Weights are kept in groups of eight rows, interleaved four bytes at a time. A vector then holds four consecutive
// weights of each row, its product with four broadcast activations sums within each row's own lane, and no kernel
// ever adds across lanes. A kernel decodes 32 weights of a group once and applies them to a whole tile of tokens,
// so one kernel for each type serves decode and prefill, and a token's result does not depend on its batch.
package qgemm

import "github.com/wick/wick/internal/dtype"

const (
	// GroupRows is the number of rows of weights that are interleaved.
	GroupRows = 8
	// BlockLen is the number of consecutive weights, and of activations, that share a scale.
	BlockLen = 32

	halvesSize = 2 * GroupRows // an F16 for each row
	bytesSize  = GroupRows     // a byte for each row
	planeSize  = 4 * GroupRows // a 32-bit word for each row
)

// format describes a group's layout. The group is a run of units, each of which holds one GGUF block of every row:
//
//	scale    F16 for each row
//	minimum  F16 for each row, if the type has one
//	blocks   1, or 8 in the K types, each of 32 weights:
//	  factors  in the K types, two bytes for each row: the first of every row, then the second
//	  planes   as many as the type has bits
//
// Let word i be the values of weights 4i to 4i+3, a byte each. With 8 bits, plane i is word i. Otherwise plane i,
// up to 3, has the low four bits of word i in its low nibbles and those of word i+4 in its high ones. The planes
// after that hold the remaining bits of words 0 to 7, packed from the lowest bit of each byte up.
type format struct {
	bits    int
	minimum bool
	blocks  int
}

var formats = [...]format{
	dtype.Q8_0:   {8, false, 1}, // scale * value, which is signed
	dtype.IQ4_NL: {4, false, 1}, // scale * table[value]
	dtype.Q4_0:   {4, false, 1}, // scale * (value - 8)
	dtype.Q5_0:   {5, false, 1}, // scale * (value - 16)
	dtype.Q4_1:   {4, true, 1},  // scale * value + minimum
	dtype.Q5_1:   {5, true, 1},
	dtype.Q4_K:   {4, true, 8}, // scale * first factor * value - minimum * second factor
	dtype.Q5_K:   {5, true, 8},
	dtype.Q6_K:   {6, false, 8}, // scale * factor * (value - 32), with a signed factor for each 16 weights
}

func (f format) headerSize() int {
	if f.minimum {
		return 2 * halvesSize
	}
	return halvesSize
}

func (f format) factorsSize() int {
	if f.blocks > 1 {
		return 2 * bytesSize
	}
	return 0
}

func (f format) blockSize() int { return f.factorsSize() + f.bits*planeSize }

func (f format) unitSize() int { return f.headerSize() + f.blocks*f.blockSize() }

// Weights is a quantised matrix in the interleaved layout.
type Weights struct {
	Data  []byte
	DType dtype.DType
	Cols  int
}

// Size returns the bytes in a matrix of Weights, whose last group is padded with zeros.
func Size(d dtype.DType, rows, cols int) int {
	return (rows + GroupRows - 1) / GroupRows * (cols / d.BlockLen()) * formats[d].unitSize()
}

func (w Weights) groupSize() int { return Size(w.DType, GroupRows, w.Cols) }
