package neon

import (
	"fmt"
	"strings"
)

// An Op is a vector instruction. Its operands are in Arm's order, the destination first.
type Op struct {
	syntax string // with a ? for the number of each register
	bits   uint32 // with zeros for them
}

// Into writes the instruction with dst as its destination, which some instructions also read.
func (o Op) Into(dst V, sources ...V) {
	current.lines = append(current.lines, line{registers: append([]V{dst}, sources...), text: func(assigned []V) string {
		syntax, bits := o.syntax, o.bits
		for i, v := range assigned {
			syntax = strings.Replace(syntax, "?", fmt.Sprint(v), 1)
			bits |= uint32(v) << [...]int{0, 5, 16}[i]
		}
		return fmt.Sprintf("\tWORD $0x%08x // %s", bits, syntax)
	}})
}

// Of writes an instruction that only sets its destination, and returns that.
func (o Op) Of(sources ...V) V {
	dst := NewV()
	o.Into(dst, sources...)
	return dst
}

// Move copies a register.
func Move(dst, src V) {
	current.lines = append(current.lines, line{registers: []V{dst, src}, move: true, text: func(assigned []V) string {
		return fmt.Sprintf("\tVMOV V%d.B16, V%d.B16", assigned[1], assigned[0])
	}})
}

// same returns an instruction whose operands all have one arrangement of lanes.
func same(name, lanes string, operands int, bits uint32) Op {
	return Op{name + " " + strings.Repeat("v?."+lanes+", ", operands-1) + "v?." + lanes, bits}
}

// Instructions on four floats.
var (
	FADD   = same("fadd", "4s", 3, 0x4e20d400)
	FADDP  = same("faddp", "4s", 3, 0x6e20d400)
	FSUB   = same("fsub", "4s", 3, 0x4ea0d400)
	FMUL   = same("fmul", "4s", 3, 0x6e20dc00)
	FDIV   = same("fdiv", "4s", 3, 0x6e20fc00)
	FMLA   = same("fmla", "4s", 3, 0x4e20cc00)
	FMLS   = same("fmls", "4s", 3, 0x4ea0cc00)
	FMIN   = same("fmin", "4s", 3, 0x4ea0f400)
	FMAX   = same("fmax", "4s", 3, 0x4e20f400)
	FCMEQ  = same("fcmeq", "4s", 3, 0x4e20e400)
	FCMGE  = same("fcmge", "4s", 3, 0x6e20e400)
	FCMGT  = same("fcmgt", "4s", 3, 0x6ea0e400)
	FABS   = same("fabs", "4s", 2, 0x4ea0f800)
	FSQRT  = same("fsqrt", "4s", 2, 0x6ea1f800)
	FRINTN = same("frintn", "4s", 2, 0x4e218800)
	FRINTM = same("frintm", "4s", 2, 0x4e219800)
	FRINTP = same("frintp", "4s", 2, 0x4ea18800)
)

// Instructions on four integers, and on bits.
var (
	ADD   = same("add", "4s", 3, 0x4ea08400)
	SUB   = same("sub", "4s", 3, 0x6ea08400)
	UQSUB = same("uqsub", "4s", 3, 0x6ea02c00)
	UMAX  = same("umax", "4s", 3, 0x6ea06400)
	CMLT0 = Op{"cmlt v?.4s, v?.4s, #0", 0x4ea0a800}
	ADDV  = Op{"addv s?, v?.4s", 0x4eb1b800}
	UMAXV = Op{"umaxv s?, v?.4s", 0x6eb0a800}
	AND   = same("and", "16b", 3, 0x4e201c00)
	ORR   = same("orr", "16b", 3, 0x4ea01c00)
	EOR   = same("eor", "16b", 3, 0x6e201c00)
	BSL   = same("bsl", "16b", 3, 0x6e601c00)
	MVN   = same("mvn", "16b", 2, 0x6e205800)
)

// Conversions. A final 2 means the upper half of the source, and B that the narrow side is bytes.
var (
	SCVTF  = same("scvtf", "4s", 2, 0x4e21d800)
	FCVTNS = same("fcvtns", "4s", 2, 0x4e21a800)
	FCVTL  = Op{"fcvtl v?.4s, v?.4h", 0x0e217800}
	FCVTL2 = Op{"fcvtl2 v?.4s, v?.8h", 0x4e217800}
	FCVTN  = Op{"fcvtn v?.4h, v?.4s", 0x0e216800}
	SHLL   = Op{"shll v?.4s, v?.4h, #16", 0x2e613800}
	SHLL2  = Op{"shll2 v?.4s, v?.8h, #16", 0x6e613800}
	SXTL   = Op{"sxtl v?.4s, v?.4h", 0x0f10a400}
	SXTL2  = Op{"sxtl2 v?.4s, v?.8h", 0x4f10a400}
	SXTLB  = Op{"sxtl v?.8h, v?.8b", 0x0f08a400}
	UXTLB  = Op{"uxtl v?.8h, v?.8b", 0x2f08a400}
	XTN    = Op{"xtn v?.4h, v?.4s", 0x0e612800}
	XTNB   = Op{"xtn v?.8b, v?.8h", 0x0e212800}
)

// Permutations: of words, or with a final B, H or D of 8, 16 or 64 bits.
var (
	DUP   = Op{"dup v?.4s, v?.s[0]", 0x4e040400}
	TBL   = Op{"tbl v?.16b, {v?.16b}, v?.16b", 0x4e000000}
	TRN1  = same("trn1", "4s", 3, 0x4e802800)
	TRN2  = same("trn2", "4s", 3, 0x4e806800)
	TRN1D = same("trn1", "2d", 3, 0x4ec02800)
	TRN2D = same("trn2", "2d", 3, 0x4ec06800)
	UZP1B = same("uzp1", "16b", 3, 0x4e001800)
	UZP1H = same("uzp1", "8h", 3, 0x4e401800)
)

// Instructions whose last operand is the given word of a register, in every lane.
var (
	FMULLane = byLane("fmul v?.4s, v?.4s, v?.s[%d]", 0x4f809000)
	FMLALane = byLane("fmla v?.4s, v?.4s, v?.s[%d]", 0x4f801000)
	FMLSLane = byLane("fmls v?.4s, v?.4s, v?.s[%d]", 0x4f805000)
	SDOTLane = byLane("sdot v?.4s, v?.16b, v?.4b[%d]", 0x4f80e000)
)

func byLane(syntax string, bits uint32) func(lane int) Op {
	return func(lane int) Op { return Op{fmt.Sprintf(syntax, lane), bits | uint32(lane&1<<21|lane>>1<<11)} }
}

// Shifts of words, or with a final B of bytes. SLIB keeps the bits of the destination that the shift leaves empty.
var (
	SHL   = shift("shl v?.4s, v?.4s, #%d", 0x4f005400, 32, +1)
	USHR  = shift("ushr v?.4s, v?.4s, #%d", 0x6f000400, 64, -1)
	SSHR  = shift("sshr v?.4s, v?.4s, #%d", 0x4f000400, 64, -1)
	SLIB  = shift("sli v?.16b, v?.16b, #%d", 0x6f005400, 8, +1)
	USHRB = shift("ushr v?.16b, v?.16b, #%d", 0x6f000400, 16, -1)
)

// A shift to the left is encoded as the width plus the count, and one to the right as twice the width less the count.
func shift(syntax string, bits uint32, origin, direction int) func(count int) Op {
	return func(count int) Op { return Op{fmt.Sprintf(syntax, count), bits | uint32(origin+direction*count)<<16} }
}
