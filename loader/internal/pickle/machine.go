package pickle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	maxSteps  = 1 << 21 // instructions in one pickle. A tensor takes about 30.
	maxString = 1 << 10 // longer strings are no names, and are passed over
)

// The values that a pickle can make, besides nil, bool, int, string, and those of torch.go.
type (
	tuple  []any
	list   struct{ items []any }
	dict   struct{ items []any } // keys and values by turns
	opaque struct{}              // plain data that no tensor depends on, such as a float
)

// A machine is the part of Python's unpickler that builds plain data and tensors. It keeps its first error, after which
// its methods do nothing of consequence.
type machine struct {
	rest  []byte
	stack []any
	marks []int // heights of the stack
	memo  map[int]any
	steps int
	err   error

	storages map[string]*storage // by key
}

// load returns the value of the pickle at the start of m.rest, and moves past it.
func (m *machine) load() (any, error) {
	m.stack, m.marks, m.memo = nil, nil, map[int]any{}
	for m.err == nil {
		m.spend(1)
		if op := byte(m.number(1)); op != '.' { // STOP
			m.execute(op)
			continue
		}
		value := m.pop()
		return value, m.err
	}
	return nil, m.err
}

// execute runs one instruction of pickle's binary protocols. The comments give their names in Python's pickletools.
func (m *machine) execute(op byte) {
	switch op {
	case 0x80: // PROTO
		m.take(1)
	case 0x95: // FRAME
		m.take(8)
	case '(': // MARK
		m.marks = append(m.marks, len(m.stack))

	case 'N': // NONE
		m.push(nil)
	case 0x88, 0x89: // NEWTRUE, NEWFALSE
		m.push(op == 0x88)
	case 'K': // BININT1
		m.push(m.number(1))
	case 'M': // BININT2
		m.push(m.number(2))
	case 'J': // BININT
		m.push(int(int32(m.number(4))))
	case 0x8a: // LONG1
		m.push(long(m.take(m.number(1))))
	case 'G': // BINFLOAT
		m.take(8)
		m.push(opaque{})
	case 'U', 'C', 0x8c: // SHORT_BINSTRING, SHORT_BINBYTES, SHORT_BINUNICODE
		m.push(text(m.take(m.number(1))))
	case 'T', 'B', 'X': // BINSTRING, BINBYTES, BINUNICODE
		m.push(text(m.take(m.number(4))))

	case ')': // EMPTY_TUPLE
		m.push(tuple{})
	case 0x85, 0x86, 0x87: // TUPLE1, TUPLE2, TUPLE3
		m.push(m.popMany(int(op - 0x84)))
	case 't': // TUPLE
		m.push(m.popToMark())
	case ']': // EMPTY_LIST
		m.push(&list{})
	case 'a': // APPEND
		m.extend(m.popMany(1))
	case 'e': // APPENDS
		m.extend(m.popToMark())
	case '}': // EMPTY_DICT
		m.push(&dict{})
	case 's': // SETITEM
		m.update(m.popMany(2))
	case 'u': // SETITEMS
		m.update(m.popToMark())

	case 'q': // BINPUT
		m.memo[m.number(1)] = m.top()
	case 'r': // LONG_BINPUT
		m.memo[m.number(4)] = m.top()
	case 0x94: // MEMOIZE
		m.memo[len(m.memo)] = m.top()
	case 'h': // BINGET
		m.recall(m.number(1))
	case 'j': // LONG_BINGET
		m.recall(m.number(4))

	case 'c': // GLOBAL
		m.push(m.global(m.line(), m.line()))
	case 0x93: // STACK_GLOBAL
		name, module := as[string](m, m.pop()), as[string](m, m.pop())
		m.push(m.global(module, name))
	case 'R': // REDUCE
		args := as[tuple](m, m.pop())
		m.push(m.call(as[global](m, m.pop()), args))
	case 'b': // BUILD sets attributes, such as a state dict's _metadata.
		m.pop()
		as[*dict](m, m.top())
	case 'Q': // BINPERSID
		m.push(m.storage(as[tuple](m, m.pop())))
	default:
		m.fail(damaged("the pickle has the instruction %#02x, which no file of tensors needs", op))
	}
}

func (m *machine) fail(err error) {
	if m.err == nil {
		m.err = err
	}
}

func (m *machine) spend(steps int) {
	if m.steps += steps; m.steps > maxSteps {
		m.fail(fmt.Errorf("the pickle has over %d instructions; %s", maxSteps, resaveAdvice))
	}
}

var errCutShort = errors.New("the file is cut short; " + downloadAdvice)

func (m *machine) take(n int) (taken []byte) {
	if n < 0 || n > len(m.rest) {
		m.fail(errCutShort)
		return nil
	}
	taken, m.rest = m.rest[:n], m.rest[n:]
	return taken
}

// number reads a little-endian number of up to eight bytes.
func (m *machine) number(size int) int {
	var word [8]byte
	copy(word[:], m.take(size))
	return int(binary.LittleEndian.Uint64(word[:]))
}

func (m *machine) line() string {
	line := m.take(bytes.IndexByte(m.rest, '\n'))
	m.take(1)
	return as[string](m, text(line))
}

// long decodes a little-endian number in two's complement.
func long(digits []byte) any {
	if len(digits) > 8 {
		return opaque{}
	}
	var word [8]byte
	copy(word[8-len(digits):], digits)
	return int(int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*len(digits)))
}

func text(data []byte) any {
	if len(data) > maxString {
		return opaque{}
	}
	return string(data)
}
