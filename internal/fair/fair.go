// Package fair shares a few threads among the work that requests need beside a model's steps.
//
// Go gives every busy goroutine an equal share of the processor, so a hundred costly requests would leave a cheap one
// a hundredth of it. Here costly work takes turns, which also means that few pieces of it are at their peak of memory
// together. A turn goes to the work that has taken the least time, and among long work to that which came first.
package fair

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	long     = 5 * time.Millisecond // work that has taken this is served in the order of arrival
	byteTime = 50 * time.Nanosecond // roughly what it takes to parse or tokenise a byte
)

// A Queue gives out turns on a quarter of the program's threads, and at least one.
type Queue struct {
	brief   time.Duration // work needs no turn until it has taken this
	tickets atomic.Int64

	mu      sync.Mutex
	running int
	waiting []*work
}

var (
	// Preparation is for what comes before a model sees a request: parsing, compiling, rendering and tokenising.
	Preparation = &Queue{brief: time.Millisecond}
	// Masks is for the masks of structured answers, which so never wait for a long text to be tokenised.
	Masks = &Queue{}
)

type work struct {
	queue   *Queue
	ticket  int64
	taken   time.Duration // or expected
	since   time.Time     // when taken was brought up to date
	hasTurn bool
	granted chan struct{}
}

type workKey struct{}

// Run calls f, which is expected to take the given time, when it is its turn. f should call [Yield] or [Expect] with
// the context that it receives, on the same goroutine, and must not wait for anything else.
func (q *Queue) Run(ctx context.Context, expected time.Duration, f func(context.Context) error) error {
	w := &work{queue: q, ticket: q.tickets.Add(1), taken: expected, since: time.Now(), granted: make(chan struct{}, 1)}
	defer w.leave()
	if err := w.yield(ctx); err != nil {
		return err
	}
	return f(context.WithValue(ctx, workKey{}, w))
}

// TimeFor estimates how long it takes to parse or tokenise that many bytes.
func TimeFor(bytes int) time.Duration { return time.Duration(bytes) * byteTime }

// Yield lets shorter work go first, and returns the context's error. Outside [Queue.Run] it does only the latter.
func Yield(ctx context.Context) error { return Expect(ctx, 0) }

// Expect is [Yield] before a stretch of the given length in which the work cannot yield.
func Expect(ctx context.Context, stretch time.Duration) error {
	w, ok := ctx.Value(workKey{}).(*work)
	if err := ctx.Err(); err != nil || !ok {
		return err
	}
	w.taken += time.Since(w.since) + stretch
	return w.yield(ctx)
}

func (w *work) yield(ctx context.Context) error {
	defer func() { w.since = time.Now() }()
	q := w.queue
	if w.taken < q.brief || ctx.Err() != nil {
		return ctx.Err()
	}
	q.mu.Lock()
	q.waiting = append(q.waiting, w)
	q.takeBack(w)
	q.mu.Unlock()
	select {
	case <-w.granted:
	case <-ctx.Done():
	}
	return ctx.Err()
}

func (w *work) leave() {
	q := w.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(w)
	q.takeBack(w)
}

// takeBack ends any turn that w has, and gives out those that are free.
func (q *Queue) takeBack(w *work) {
	if w.hasTurn {
		w.hasTurn = false
		q.running--
	}
	for len(q.waiting) > 0 && q.running < max(1, runtime.GOMAXPROCS(0)/4) {
		next := slices.MinFunc(q.waiting, func(a, b *work) int {
			return cmp.Or(cmp.Compare(min(a.taken, long), min(b.taken, long)), cmp.Compare(a.ticket, b.ticket))
		})
		q.remove(next)
		q.running++
		next.hasTurn = true
		select {
		case next.granted <- struct{}{}:
		default: // It was cancelled, and did not collect its last turn.
		}
	}
}

func (q *Queue) remove(w *work) {
	q.waiting = slices.DeleteFunc(q.waiting, func(other *work) bool { return other == w })
}
