// Package dtype names the element types of tensors and gives their sizes.
package dtype

import "fmt"

// DType is the type of a tensor's elements.
type DType uint8

// The zero DType is not a type, so that an option left unset can be told from any choice.
const (
	Bool DType = iota + 1
	U8
	U16
	U32
	U64
	I8
	I16
	I32
	I64
	F16
	BF16
	F32
	F64
)

// The quantised types store a row in blocks that share a scale. They keep the names that GGUF gives them.
//
//nolint:revive // Q4_0 and its kin are the names that users know.
const (
	Q8_0 DType = iota + 32
	Q4_0
	Q4_1
	Q5_0
	Q5_1
	Q4_K
	Q5_K
	Q6_K
	IQ4_NL
	Q2_K
	Q3_K
	IQ4_XS
	MXFP4
)

// Each type stores blockLen elements in blockSize bytes.
var layouts = [256]struct {
	name                string
	blockLen, blockSize int
}{
	Bool:   {"bool", 1, 1},
	U8:     {"u8", 1, 1},
	U16:    {"u16", 1, 2},
	U32:    {"u32", 1, 4},
	U64:    {"u64", 1, 8},
	I8:     {"i8", 1, 1},
	I16:    {"i16", 1, 2},
	I32:    {"i32", 1, 4},
	I64:    {"i64", 1, 8},
	F16:    {"f16", 1, 2},
	BF16:   {"bf16", 1, 2},
	F32:    {"f32", 1, 4},
	F64:    {"f64", 1, 8},
	Q8_0:   {"q8_0", 32, 34},
	Q4_0:   {"q4_0", 32, 18},
	Q4_1:   {"q4_1", 32, 20},
	Q5_0:   {"q5_0", 32, 22},
	Q5_1:   {"q5_1", 32, 24},
	Q4_K:   {"q4_k", 256, 144},
	Q5_K:   {"q5_k", 256, 176},
	Q6_K:   {"q6_k", 256, 210},
	IQ4_NL: {"iq4_nl", 32, 18},
	Q2_K:   {"q2_k", 256, 84},
	Q3_K:   {"q3_k", 256, 110},
	IQ4_XS: {"iq4_xs", 256, 136},
	MXFP4:  {"mxfp4", 32, 17},
}

// Valid reports whether d is one of the named types.
func Valid(d DType) bool { return layouts[d].name != "" }

// String returns the type's name in lower case, such as "bf16" or "q4_k".
func (d DType) String() string {
	if !Valid(d) {
		return fmt.Sprintf("DType(%d)", uint8(d))
	}
	return layouts[d].name
}

// IsFloat reports whether d is F16, BF16, F32 or F64.
func (d DType) IsFloat() bool { return F16 <= d && d <= F64 }

// IsInteger reports whether d is a signed or unsigned integer type.
func (d DType) IsInteger() bool { return U8 <= d && d <= I64 }

// IsQuantized reports whether d stores its elements in blocks.
func (d DType) IsQuantized() bool { return layouts[d].blockLen > 1 }

// BlockLen returns the number of elements in a block: 1 unless d is quantised.
func (d DType) BlockLen() int { return layouts[d].blockLen }

// Bytes returns the size of n elements, where n is a multiple of BlockLen.
func (d DType) Bytes(n int) int {
	layout := &layouts[d]
	if layout.blockLen == 1 {
		return n * layout.blockSize
	}
	return n / layout.blockLen * layout.blockSize
}
