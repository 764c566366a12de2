package neon

import (
	"fmt"
	"slices"
)

// R is a general-purpose register.
type R int

func (r R) String() string { return fmt.Sprintf("R%d", int(r)) }

const (
	platformRegister R = 18 // macOS and Windows may change it at any time
	constantBase     R = 25 // Those above it belong to Go: closures, the assembler, the goroutine, the frame and the link.
)

// NewR returns a register that nothing else in the function uses.
func NewR() R {
	r := R(current.scalars)
	current.scalars++
	if r >= platformRegister {
		r++
	}
	if r >= constantBase {
		panic("out of general-purpose registers")
	}
	return r
}

// V is a vector register. It stands for a real one from its first mention, which must set all of it, to its last.
type V int

// NewV returns a vector register.
func NewV() V {
	current.vectors++
	return V(current.vectors - 1)
}

// A span is a range of lines, with both ends.
type span struct{ first, last int }

// lives returns the lines for which each V must be kept. One that is set before a loop and used in it outlasts it.
func (f *function) lives() map[V]span {
	lives := map[V]span{}
	for i, l := range f.lines {
		for _, v := range l.registers {
			life, seen := lives[v]
			if !seen {
				life.first = i
			}
			lives[v] = span{life.first, i}
		}
	}
	for _, loop := range f.loops {
		for v, life := range lives {
			if life.first < loop.first && life.last >= loop.first {
				lives[v] = span{life.first, max(life.last, loop.last)}
			}
		}
	}
	return lives
}

// assign gives each V a real register and returns the function's text. A move from a V that ends there is dropped.
func (f *function) assign(name string) (instructions []string) {
	lives, numbers := f.lives(), map[V]V{}
	var busyUntil [32]int // the line that reads each register last, and may also set it anew
	for i, l := range f.lines {
		var assigned []V
		for _, v := range l.registers {
			if _, known := numbers[v]; !known {
				free := slices.IndexFunc(busyUntil[:], func(last int) bool { return last <= i })
				if l.move && lives[l.registers[1]].last == i {
					free = int(numbers[l.registers[1]])
				}
				if free < 0 {
					panic(name + " is out of vector registers")
				}
				numbers[v], busyUntil[free] = V(free), max(lives[v].last, i+1)
			}
			assigned = append(assigned, numbers[v])
		}
		if !l.move || assigned[0] != assigned[1] {
			instructions = append(instructions, l.text(assigned))
		}
	}
	return instructions
}
