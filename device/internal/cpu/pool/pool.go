// Package pool spreads short bursts of work over a few threads.
//
// A token takes hundreds of parallel regions of some microseconds each, which is less than it takes to wake a
// thread. Workers therefore spin between regions, and leave once the work has dried up.
package pool

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

const (
	idleLimit = time.Millisecond       // how long a thread spins for
	turn      = 500 * time.Microsecond // how often a thread lets the program's other goroutines run
)

// Pool runs tasks on up to a fixed number of threads, counting the caller's.
type Pool struct {
	threads int
	workers atomic.Int32
	current atomic.Pointer[region]

	leader  sync.Mutex // held by the caller whose region the workers serve
	yielded time.Time  // when a leader last yielded

	scratchMu sync.Mutex
	scratch   []*Scratch
}

type region struct {
	body     func(task int, s *Scratch)
	tasks    int64
	next     atomic.Int64
	done     atomic.Int64
	finished sync.WaitGroup
	panicked atomic.Pointer[any]
}

// New returns a pool of the given number of threads, or of DefaultThreads if that is below 1.
func New(threads int) *Pool {
	if threads < 1 {
		threads = DefaultThreads()
	}
	return &Pool{threads: threads}
}

// Threads returns the size of the pool.
func (p *Pool) Threads() int { return p.threads }

// Run calls body for every task in [0, tasks) and waits. A panic in any call is raised again in the caller.
// While the workers serve another caller, this one works alone.
func (p *Pool) Run(tasks int, body func(task int, s *Scratch)) {
	s := p.takeScratch()
	defer p.putScratch(s)
	if tasks < 2 || p.threads < 2 || !p.leader.TryLock() {
		for task := range tasks {
			s.Rewind(0)
			body(task, s)
		}
		return
	}
	defer p.leader.Unlock()

	r := &region{body: body, tasks: int64(tasks)}
	r.finished.Add(1)
	p.current.Store(r)
	for int(p.workers.Load()) < min(p.threads, tasks)-1 {
		p.workers.Add(1)
		go p.work()
	}
	r.serve(s, &p.yielded)
	if !spin(func() bool { return r.done.Load() == r.tasks }, &p.yielded) {
		r.finished.Wait()
	}
	p.current.Store(nil)
	if v := r.panicked.Load(); v != nil {
		panic(*v)
	}
}

// Range splits [0, n) into runs of grain elements, the last perhaps shorter, and calls body for each as Run does.
// The runs do not depend on the number of threads.
func (p *Pool) Range(n, grain int, body func(lo, hi int, s *Scratch)) {
	p.Run((n+grain-1)/grain, func(task int, s *Scratch) {
		body(task*grain, min(n, (task+1)*grain), s)
	})
}

func (p *Pool) work() {
	defer p.workers.Add(-1)
	debug.SetPanicOnFault(true) // A mapped file may be cut short under us.
	s := p.takeScratch()
	defer p.putScratch(s)

	var r *region
	fresh := func() bool {
		if current := p.current.Load(); current != nil && current != r {
			r = current
			return true
		}
		return false
	}
	for yielded := time.Now(); spin(fresh, &yielded); {
		r.serve(s, &yielded)
	}
}

// serve claims tasks until none is left. Nothing is assigned in advance, so a late worker delays nobody.
func (r *region) serve(s *Scratch, yielded *time.Time) {
	var served int64
	for task := r.next.Add(1) - 1; task < r.tasks; task = r.next.Add(1) - 1 {
		s.Rewind(0)
		r.call(int(task), s)
		served++
		yieldIfDue(time.Now(), yielded)
	}
	if served > 0 && r.done.Add(served) == r.tasks {
		r.finished.Done()
	}
}

func (r *region) call(task int, s *Scratch) {
	defer func() {
		if v := recover(); v != nil {
			r.panicked.CompareAndSwap(nil, new(v))
		}
	}()
	r.body(task, s)
}

// spin polls ready for up to idleLimit, and reports whether it came true.
func spin(ready func() bool, yielded *time.Time) bool {
	var start time.Time
	for {
		for range 512 {
			if ready() {
				return true
			}
		}
		now := time.Now()
		if start.IsZero() {
			start = now
		} else if now.Sub(start) > idleLimit {
			return false
		}
		yieldIfDue(now, yielded)
	}
}

func yieldIfDue(now time.Time, yielded *time.Time) {
	if now.Sub(*yielded) > turn {
		runtime.Gosched()
		*yielded = now
	}
}
