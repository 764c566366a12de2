package ptx

import "slices"

// register is one of PTX's, of which a kernel may have thousands. Those that are never live together share a slot,
// so that a warp's registers stay in the processor's cache.
type register struct {
	wide        bool // it has 64 bits, and takes two slots
	slot        int
	first, last int  // the instructions between which it may be live
	seen        bool // by lifetimes
	carried     bool // its value may pass from one basic block to another
}

// allocate gives each register a slot, by linear scan, and returns the number of slots.
func allocate(code []instruction) (slots int) {
	starting, ending := make([][]*register, len(code)), make([][]*register, len(code))
	for _, r := range lifetimes(code) {
		starting[r.first], ending[r.last] = append(starting[r.first], r), append(ending[r.last], r)
	}
	// The widths never share, since a lane's part of a slot must stay its own while the warp is divided.
	var free [3][]int // by the number of slots
	for i := range code {
		for _, r := range starting[i] {
			if list := &free[r.slots()]; len(*list) > 0 {
				r.slot, *list = (*list)[len(*list)-1], (*list)[:len(*list)-1]
			} else {
				r.slot, slots = slots, slots+r.slots()
			}
		}
		for _, r := range ending[i] {
			free[r.slots()] = append(free[r.slots()], r.slot)
		}
	}
	return slots
}

func (r *register) slots() int {
	if r.wide {
		return 2
	}
	return 1
}

// lifetimes returns the registers in use, each with a range of instructions outside which it is dead.
func lifetimes(code []instruction) (registers []*register) {
	leader := make([]bool, len(code)+1) // whether an instruction starts a basic block
	for i, in := range code {
		if in.target != nil {
			leader[in.target.at], leader[i+1] = true, true
		}
	}
	block := 0
	for i, in := range code {
		if leader[i] {
			block = i
		}
		for j, v := range slices.Backward(in.operands) { // sources before destinations
			r := v.register
			if r == nil {
				continue
			}
			if !r.seen {
				r.seen, r.first, r.carried = true, i, j >= in.written
				registers = append(registers, r)
			}
			r.last, r.carried = i, r.carried || r.first < block
		}
	}
	start, end := loops(code)
	for _, r := range registers {
		if r.carried {
			r.first, r.last = start[r.first], end[r.last]
		}
	}
	return registers
}

// loops returns, for each instruction, the ends of the smallest range around it that no backward branch leaves or
// enters.
func loops(code []instruction) (start, end []int) {
	start, end = make([]int, len(code)), make([]int, len(code))
	for i, in := range code {
		end[i] = i
		if in.target != nil && in.target.at <= i {
			end[in.target.at] = i
		}
	}
	for first := 0; first < len(code); {
		last := first
		for i := first; i <= last; i++ {
			last = max(last, end[i])
		}
		for i := first; i <= last; i++ {
			start[i], end[i] = first, last
		}
		first = last + 1
	}
	return start, end
}
