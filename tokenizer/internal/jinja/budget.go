package jinja

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/wick/wick/internal/fair"
)

// ErrLimit matches the error of a template, or of its input, that goes past a limit.
var ErrLimit = errors.New("over a limit")

// The limits. docs/chat-templates.md states them.
const (
	maxSource    = 1 << 20 // bytes of a template
	maxNesting   = 100     // levels of tags and brackets in it
	maxDataDepth = 500     // levels of a JSON value
	maxDepth     = 2000    // levels of tags, expressions, calls and values, while rendering
	maxRange     = 100_000 // numbers in a range, as in Jinja's sandbox

	// Steps and memory have a base, and grow with each byte of input.
	baseSteps, stepsPerByte, maxSteps = 2_000_000, 200, 100_000_000
	baseMemory, memoryPerByte         = 8 << 20, 16
)

const (
	bytesPerStep = 32   // of text that is searched or copied
	itemSize     = 32   // the bytes charged for an item of a list
	entrySize    = 96   // for an entry of a dict, or a variable
	objectSize   = 64   // for a list or dict itself
	pollInterval = 4096 // steps between two looks at the context
)

// A budget counts what a render costs, and fails before it costs too much.
type budget struct {
	ctx context.Context

	steps, stepLimit, nextPoll int
	depth                      int

	held        int // bytes of values that may still be in use
	written     int // bytes in the output and in unfinished captures
	memoryLimit int // for both together
	escapes     int // how often a value was stored where it outlives its scope
}

// allow sets the limits for an input of the given size.
func (b *budget) allow(bytes int) {
	b.steps, b.nextPoll, b.held = 0, 0, 0
	b.stepLimit = min(baseSteps+stepsPerByte*bytes, maxSteps)
	b.memoryLimit = baseMemory + memoryPerByte*bytes
}

// spend counts steps. There is no limit on them until allow sets one.
func (b *budget) spend(steps int) {
	b.steps += steps
	if b.steps >= b.nextPoll {
		b.poll()
	}
}

func (b *budget) poll() {
	if err := fair.Yield(b.ctx); err != nil {
		panic(err)
	}
	if b.stepLimit > 0 && b.steps > b.stepLimit {
		fail("%w: rendering takes more than %d steps", ErrLimit, b.stepLimit)
	}
	b.nextPoll = b.steps + pollInterval
}

// scan counts the work of reading a text.
func (b *budget) scan(s string) { b.spend(len(s) / bytesPerStep) }

// reserve counts memory, before it is allocated.
func (b *budget) reserve(bytes int) {
	if b.memoryLimit > 0 && bytes > b.memoryLimit-b.held-b.written {
		fail("%w: the output and the values on the way to it take more than %d MiB", ErrLimit, b.memoryLimit>>20)
	}
	b.held += bytes
	b.spend(bytes / bytesPerStep)
}

// product returns count times size, for reserve. Too large a result is not wrapped around.
func product(count, size int) int {
	if size > 0 && count > math.MaxInt/size {
		return math.MaxInt
	}
	return max(count, 0) * size
}

func (b *budget) descend() {
	b.depth++
	if b.depth > maxDepth {
		fail("%w: calls, expressions or values are nested more than %d deep", ErrLimit, maxDepth)
	}
	b.spend(1)
}

func (b *budget) ascend() { b.depth-- }

// A mark is the state of a budget where a scope begins.
type mark struct{ held, escapes int }

func (b *budget) mark() mark { return mark{b.held, b.escapes} }

// release gives back the memory of a scope that has ended. Its values are garbage unless one of them has escaped.
func (b *budget) release(m mark) {
	if b.escapes == m.escapes {
		b.held = m.held
	}
}

// escape notes that a value is being stored in a namespace, list or dict that may be older than the scope.
func (b *budget) escape() { b.escapes++ }

// keep returns what to store for v in an entry of such a dict. A number, or the copy of a short string, fits in what
// the entry was charged, so it does not escape.
func (b *budget) keep(v any) any {
	switch v := v.(type) {
	case nil, bool, int, float64:
		return v
	case string:
		if len(v) <= entrySize/2 {
			return strings.Clone(v)
		}
	}
	b.escape()
	return v
}
