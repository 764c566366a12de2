// Package ptx translates PTX into the flat form that the simulated GPU interprets. It resolves names, inlines calls
// and allocates registers. What an instruction does is the interpreter's business, so most pass through by name.
//
// The form is text, with one of these on each line:
//
//	global SIZE BYTE...                     a variable in global memory, and its first bytes
//	kernel NAME THREADS SLOTS               starts a kernel, with the most threads that a block may have
//	region SPACE ADDRESS SIZE               a variable in shared, local or param space; size 0 is set by the launch
//	op LINE OPCODE OFFSET COUNT OPERAND...  an instruction; OFFSET is added to its address, or is a branch's target
//
// An operand is rN or dN, a register of 32 or 64 bits at slot N; #N, a constant; gN, the address of the Nth global;
// or a special register, such as %tid.x. Predicates and 16-bit values take 32 bits.
package ptx

import (
	"fmt"
	"strconv"
)

// Translate returns the flat form of a module.
func Translate(text string) (program []byte, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case lineError:
			err = r
		default:
			panic(r)
		}
	}()
	m := parse(text)
	var used globals
	for _, f := range m.entries {
		program = lower(m, f, &used).appendTo(program)
	}
	return append(used.appendTo(nil), program...), nil
}

// lineError is a fault in the text. It travels to Translate as a panic.
type lineError struct{ error }

func fail(line int, format string, args ...any) {
	panic(lineError{fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))})
}

// globals lists the variables in global memory that the kernels use.
type globals []*variable

func (g globals) appendTo(b []byte) []byte {
	for _, v := range g {
		b = fmt.Appendf(b, "global %d", v.size())
		for _, x := range v.initial {
			b = appendNumber(b, " ", int64(x))
		}
		b = append(b, '\n')
	}
	return b
}

func (k *kernel) appendTo(b []byte) []byte {
	b = fmt.Appendf(b, "kernel %s %d %d\n", k.entry.name, k.entry.maxThreads, allocate(k.code))
	for i, v := range k.regions {
		b = fmt.Appendf(b, "region %s %d %d\n", v.space, regionAddress(i, v), v.size())
	}
	for _, in := range k.code {
		if in.target != nil {
			in.offset = int64(in.target.at)
		}
		b = append(appendNumber(b, "op ", int64(in.line)), ' ')
		b = appendNumber(append(b, in.opcode...), " ", in.offset)
		b = appendNumber(b, " ", int64(len(in.operands)))
		for _, v := range in.operands {
			b = v.appendTo(b)
		}
		b = append(b, '\n')
	}
	return b
}

func appendNumber(b []byte, prefix string, n int64) []byte {
	return strconv.AppendInt(append(b, prefix...), n, 10)
}
