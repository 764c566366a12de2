package regex

import (
	"context"
	"errors"
	"fmt"

	"github.com/wick/wick/internal/fair"
)

// Limits on automata.
const (
	maxStates = 20_000    // of one
	maxWork   = 3_000_000 // on all that share a Budget
)

// ErrTooLarge matches the errors for a limit on automata.
var ErrTooLarge = errors.New("it is too complex")

var (
	errStates = fmt.Errorf("%w: its automaton passes the limit of %d states", ErrTooLarge, maxStates)
	errWork   = fmt.Errorf("%w: the request's patterns pass the limit of %d steps", ErrTooLarge, maxWork)
)

// A Budget bounds the time and the memory that the expressions of one request take.
type Budget struct {
	Context context.Context
	work    int
	err     error
}

// spend reports whether to go on.
func (b *Budget) spend(work int) bool {
	const yieldEvery = 4096
	before := b.work
	switch b.work += work; {
	case b.err != nil:
	case b.work > maxWork:
		b.err = errWork
	case b.work/yieldEvery > before/yieldEvery:
		b.err = fair.Yield(b.Context)
	}
	return b.err == nil
}
