package ptx

import (
	"slices"
	"strconv"
	"strings"
)

// value is an operand of the flat form: a register, or else a name for the interpreter, or else a constant.
type value struct {
	register *register
	name     string
	constant int64
}

func (v value) wide() bool { return v.register != nil && v.register.wide }

func (v value) appendTo(b []byte) []byte {
	switch {
	case v.wide():
		return appendNumber(b, " d", int64(v.register.slot))
	case v.register != nil:
		return appendNumber(b, " r", int64(v.register.slot))
	case v.name != "":
		return append(append(b, ' '), v.name...)
	}
	return appendNumber(b, " #", v.constant)
}

func temporary(wide bool) value { return value{register: &register{wide: wide}} }

// label is a place in a kernel's code.
type label struct{ at int }

// argument is a parameter or a result of a call. Calls are inlined, so it is a register for each offset in use.
type argument map[int64]value

// scope holds the names of one block. A function gets new ones each time that it is inlined.
type scope struct {
	outer     *scope
	variables map[string]*variable
	registers map[string]value
	labels    map[string]*label
	arguments map[string]argument
}

func newScope(outer *scope) *scope {
	return &scope{outer, map[string]*variable{}, map[string]value{}, map[string]*label{}, map[string]argument{}}
}

func (s *scope) label(line int, name string) *label {
	for ; s != nil; s = s.outer {
		if l := s.labels[name]; l != nil {
			return l
		}
	}
	fail(line, "unknown label %q", name)
	return nil
}

// argument returns nil if the name is not one.
func (s *scope) argument(name string) argument {
	for ; s != nil; s = s.outer {
		if a := s.arguments[name]; a != nil {
			return a
		}
	}
	return nil
}

// declaration finds the variable with this name, or the run of registers that includes it.
func (s *scope) declaration(name string) *variable {
	if v := s.variables[name]; v != nil {
		return v
	}
	stem := strings.TrimRight(name, "0123456789")
	if n, err := strconv.Atoi(name[len(stem):]); err == nil && s.variables[stem] != nil && n < s.variables[stem].numbered {
		return s.variables[stem]
	}
	return nil
}

// resolve returns the register with this name, or the address of the variable.
func (k *kernel) resolve(s *scope, name string) value {
	for ; s != nil; s = s.outer {
		if r, ok := s.registers[name]; ok {
			return r
		}
		if v := s.declaration(name); v != nil && v.space == "reg" {
			s.registers[name] = temporary(v.width == 8)
			return s.registers[name]
		} else if v != nil {
			return k.addressOf(v)
		}
	}
	switch {
	case name == "_":
		return temporary(false)
	case name == "WARP_SZ":
		return value{constant: 32}
	case name[0] != '%':
		fail(k.line, "unknown name %q", name)
	}
	return value{name: name}
}

func (k *kernel) addressOf(v *variable) value {
	if v.space == "global" {
		if !slices.Contains(*k.globals, v) {
			*k.globals = append(*k.globals, v)
		}
		return value{name: "g" + strconv.Itoa(slices.Index(*k.globals, v))}
	}
	// All the arrays that the launch sizes are the same memory.
	i := slices.IndexFunc(k.regions, func(r *variable) bool { return r == v || r.length == 0 && v.length == 0 })
	if i < 0 {
		i, k.regions = len(k.regions), append(k.regions, v)
	}
	return value{constant: regionAddress(i, k.regions[i])}
}

// regionAddress gives each variable a mebibyte of its own from 1 GiB on, and aligns it no better than it asks.
func regionAddress(index int, v *variable) int64 { return 1<<30 + int64(index)<<20 + int64(v.align) }
