// Package life is the life of a task: it admits calls, contains the model's panics, and closes.
//
// Close waits for the model, and never for a call, which may itself be waiting for the goroutine that closes.
package life

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/wick/wick/internal/gate"
)

// The ways in which a call is refused.
var (
	ErrBusy   = errors.New("too many requests are waiting; try again shortly")
	ErrClosed = errors.New("the model has been closed")
)

// A Life is safe for concurrent use.
type Life struct {
	overflows func(calls int) bool
	passes    gate.Gate
	close     func() error

	mu       sync.Mutex
	calls    map[context.Context]context.CancelFunc
	releases []func() error
	closed   bool
}

// New returns a life that admits calls until one more would overflow.
func New(overflows func(calls int) bool) *Life {
	l := &Life{overflows: overflows, calls: map[context.Context]context.CancelFunc{}}
	l.close = sync.OnceValue(l.end)
	return l
}

// Admit gives a call a place, until it leaves. The call's context is done once Close has begun.
func (l *Life) Admit(ctx context.Context) (call context.Context, leave func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, nil, ErrClosed
	}
	if l.overflows(len(l.calls) + 1) {
		return nil, nil, ErrBusy
	}
	call, cancel := context.WithCancel(ctx)
	l.calls[call] = cancel
	return call, func() {
		cancel()
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.calls, call)
	}, nil
}

// Call admits work for as long as it runs. If Close cuts it short, the error is ErrClosed.
func (l *Life) Call(ctx context.Context, work func(context.Context) error) error {
	call, leave, err := l.Admit(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err = work(call); err != nil {
		return cmp.Or(ctx.Err(), l.Err(), err)
	}
	return nil
}

// Run makes a pass of the model, unless Close has begun. Close waits for it, and a panic in it is an error.
func (l *Life) Run(pass func() error) error {
	if !l.passes.Enter() {
		return ErrClosed
	}
	defer l.passes.Leave()
	return Contain(pass)
}

// Err returns ErrClosed once Close has begun, and nil until then.
func (l *Life) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	return nil
}

// Defer has Close call release. As with Go's defer, the last is called first.
func (l *Life) Defer(release func() error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.releases = append(l.releases, release)
}

// Close cancels the calls, waits for the passes, and releases what was deferred. It may be called again.
func (l *Life) Close() error { return l.close() }

func (l *Life) end() (err error) {
	l.mu.Lock()
	for _, cancel := range l.calls {
		cancel()
	}
	releases := l.releases
	l.closed, l.releases = true, nil
	l.mu.Unlock()

	l.passes.Close()
	for _, release := range slices.Backward(releases) {
		err = cmp.Or(err, Contain(release))
	}
	return err
}
