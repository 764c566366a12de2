package ptx

import (
	"fmt"
	"slices"
	"strings"
)

// hints are the modifiers of an access that concern caches and ordering. They change nothing where warps take turns.
var hints = []string{
	"nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt",
	"volatile", "weak", "relaxed", "acquire", "release", "acq_rel", "cta", "gpu", "sys",
}

func isHint(modifier string) bool {
	return slices.Contains(hints, modifier) || strings.HasPrefix(modifier, "L1::") || strings.HasPrefix(modifier, "L2::")
}

// instruction lowers anything but a branch or a call. It gives the interpreter one form of each instruction: lists
// are flattened, an address has 64 bits, and a register is no wider than the instruction's type.
func (k *kernel) instruction(s *scope, opcode string, operands []operand) {
	parts := strings.Split(opcode, ".")
	name, last := parts[0], parts[len(parts)-1]
	address := slices.IndexFunc(operands, func(o operand) bool { return o.address })
	if address >= 0 {
		parts = slices.DeleteFunc(parts, isHint)
		opcode = strings.Replace(strings.Join(parts, "."), "::cta", "", 1)
		if a := s.argument(operands[address].name); a != nil && len(operands) == 2 {
			k.passArgument(a, operands[address].number, name == "ld", last, k.values(s, operands[1-address]))
			return
		}
	}

	in := instruction{line: k.line, opcode: opcode}
	for i, o := range operands {
		if o.address {
			in.operands = append(in.operands, k.address(s, o, &in, i == address))
			continue
		}
		in.operands = append(in.operands, k.values(s, o)...)
		if i == 0 && name != "bar" && name != "barrier" {
			in.written = len(in.operands)
		}
	}
	switch {
	case name == "mov" && len(in.operands) > 2 && in.written > 1:
		in.opcode = "unpack." + last
	case name == "mov" && len(in.operands) > 2:
		in.opcode = "pack." + last
	case name == "shfl" && in.written == 1: // its predicate is optional
		in.operands, in.written = slices.Insert(in.operands, 1, temporary(false)), 2
	case name == "st" && len(in.operands) > 1:
		k.narrow(in.operands[1:], last)
	case name == "ld":
		defer k.widen(in.operands[:in.written], last)()
	case name == "cvt" && len(parts) > 2:
		k.narrow(in.operands[in.written:], last)
		defer k.widen(in.operands[:in.written], parts[len(parts)-2])()
	}
	k.code = append(k.code, in)
}

// values flattens an operand that is not an address.
func (k *kernel) values(s *scope, o operand) []value {
	switch {
	case o.list != nil:
		var all []value
		for _, element := range o.list {
			all = append(all, k.values(s, element)...)
		}
		return all
	case o.name == "":
		return []value{{constant: o.number}}
	case o.negated:
		return []value{k.compute("not.pred", false, k.resolve(s, o.name))}
	case o.number != 0:
		return []value{k.compute("add.s64", true, k.resolve(s, o.name), value{constant: o.number})}
	}
	return []value{k.resolve(s, o.name)}
}

// address returns the base of an address. The offset of an instruction's first address goes into the instruction.
func (k *kernel) address(s *scope, o operand, in *instruction, first bool) value {
	if o.name == "" {
		return value{constant: o.number}
	}
	base := k.resolve(s, o.name)
	switch {
	case base.register != nil && !base.wide():
		if o.number != 0 {
			base = k.compute("add.s32", false, base, value{constant: o.number})
		}
		return k.compute("cvt.u64.u32", true, base)
	case first:
		in.offset = o.number
		return base
	}
	return k.values(s, o)[0]
}

// compute emits an instruction, and returns the new register that it writes.
func (k *kernel) compute(opcode string, wide bool, operands ...value) value {
	result := temporary(wide)
	k.emit(opcode, 1, append([]value{result}, operands...)...)
	return result
}

// narrow replaces the sources that are wider than their type with their low halves.
func (k *kernel) narrow(sources []value, kind string) {
	for i, v := range sources {
		if v.wide() && widths[kind] < 8 {
			sources[i] = k.compute("cvt.u32.u64", false, v)
		}
	}
}

// widen replaces the destinations that are wider than their type. The function that it returns emits their extension.
func (k *kernel) widen(destinations []value, kind string) func() {
	original := slices.Clone(destinations)
	for i, v := range destinations {
		if v.wide() && widths[kind] < 8 {
			destinations[i] = temporary(false)
		}
	}
	opcode := "cvt.u64.u32"
	if strings.HasPrefix(kind, "s") {
		opcode = "cvt.s64.s32"
	}
	return func() {
		for i, v := range original {
			if v != destinations[i] {
				k.emit(opcode, 1, v, destinations[i])
			}
		}
	}
}

// passArgument lowers ld.param or st.param, in a call or a called function, to moves.
func (k *kernel) passArgument(a argument, offset int64, load bool, kind string, values []value) {
	width := widths[kind]
	opcode := fmt.Sprint("mov.b", 8*width)
	if width < 4 {
		opcode = "cvt.s32." + strings.Replace(kind, "b", "u", 1)
	}
	extend := func() {}
	if load {
		extend = k.widen(values, kind)
	} else {
		k.narrow(values, kind)
	}
	for _, v := range values {
		if a[offset].register == nil {
			a[offset] = temporary(width == 8)
		}
		if load {
			k.emit(opcode, 1, v, a[offset])
		} else {
			k.emit(opcode, 1, a[offset], v)
		}
		offset += int64(width)
	}
	extend()
}
