// Package pool spreads short bursts of work over a few threads.
//
// A token takes hundreds of parallel regions of some microseconds each, which is less than it takes to wake a
// thread. Workers therefore spin between regions, and leave once the work has dried up.
//
// A pool has a seat for each thread. While n callers are using it they take the first n seats, and the worker in any
// other seat serves the caller in that seat modulo n. So callers share the threads evenly, and add none to them.
package pool

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"
)

const (
	idleLimit = time.Millisecond       // how long a thread spins for
	turn      = 500 * time.Microsecond // how often a thread lets the program's other goroutines run
	linger    = 2 * time.Millisecond   // how long a caller keeps its share between its regions
)

// Pool runs tasks on up to a fixed number of threads, counting the callers'.
type Pool struct {
	seats   []seat
	callers atomic.Int32 // the seats that callers have used of late; at least 1
}

// A seat is the place of one thread. What different threads write lies in different cache lines.
type seat struct {
	region atomic.Pointer[region] // the caller's, which its workers poll
	_      cpu.CacheLinePad

	taken  atomic.Bool  // by a caller
	left   atomic.Int64 // when the last one left, on the clock
	caller thread
	_      cpu.CacheLinePad

	working atomic.Bool // whether the seat's worker is running
	_       cpu.CacheLinePad
	worker  thread
	_       cpu.CacheLinePad
}

// thread is what only one goroutine at a time uses.
type thread struct {
	Scratch
	yielded time.Duration // on the clock
}

// unseated lends working memory to the callers that find no seat.
var unseated = sync.Pool{New: func() any { return new(thread) }}

// New returns a pool of the given number of threads, or of DefaultThreads if that is below 1.
func New(threads int) *Pool {
	if threads < 1 {
		threads = DefaultThreads()
	}
	p := &Pool{seats: make([]seat, threads)}
	p.callers.Store(1)
	return p
}

// Threads returns the size of the pool.
func (p *Pool) Threads() int { return len(p.seats) }

// Run calls body for every task in [0, tasks) and waits. A panic in any call is raised again in the caller.
// A caller that finds every seat taken works alone.
func (p *Pool) Run(tasks int, body func(task int, s *Scratch)) {
	index := p.sit()
	if index < 0 {
		t := unseated.Get().(*thread)
		defer unseated.Put(t)
		defer t.trim()
		t.runAlone(tasks, body)
		return
	}
	s := &p.seats[index]
	defer p.leave(index)
	if tasks < 2 || len(p.seats) < 2 {
		s.caller.runAlone(tasks, body)
		return
	}

	r := newRegion(tasks, len(p.seats), body)
	s.region.Store(r)
	p.startWorkers(index, tasks-1)
	r.serve(0, &s.caller, func() bool {
		p.regroup(index, r)
		return true
	})
	if !s.caller.spin(r.ended) {
		r.finished.Wait()
	}
	s.region.Store(nil)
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

// sit takes the first seat that has no caller, and returns its index, or -1.
func (p *Pool) sit() int {
	for i := range p.seats {
		if !p.seats[i].taken.Load() && p.seats[i].taken.CompareAndSwap(false, true) {
			for n := p.callers.Load(); int(n) <= i && !p.callers.CompareAndSwap(n, int32(i+1)); {
				n = p.callers.Load()
			}
			p.reclaimSeat()
			return i
		}
	}
	return -1
}

func (p *Pool) leave(index int) {
	s := &p.seats[index]
	if s.caller.trim(); index > 0 {
		s.left.Store(int64(clock()))
	}
	s.taken.Store(false)
}

// reclaimSeat gives the last caller's seat back to the workers if it has been empty for a while.
func (p *Pool) reclaimSeat() bool {
	n := p.callers.Load()
	if n == 1 {
		return false
	}
	last := &p.seats[n-1]
	return !last.taken.Load() && clock()-time.Duration(last.left.Load()) > linger && p.callers.CompareAndSwap(n, n-1)
}

// regroup lets a long region have the threads of a caller that has gone.
func (p *Pool) regroup(index int, r *region) {
	if p.reclaimSeat() {
		p.startWorkers(index, r.tasks-1)
	}
}

// startWorkers sees that a caller's workers, up to the given number, are running.
func (p *Pool) startWorkers(caller, most int) {
	callers := int(p.callers.Load())
	for i := caller + callers; i < len(p.seats) && most > 0; i, most = i+callers, most-1 {
		if s := &p.seats[i]; !s.working.Load() && s.working.CompareAndSwap(false, true) {
			go p.work(i)
		}
	}
}

// work serves regions until they dry up, or a caller takes the seat.
func (p *Pool) work(index int) {
	s := &p.seats[index]
	defer s.working.Store(false)
	defer s.worker.trim()
	debug.SetPanicOnFault(true) // A mapped file may be cut short under us.
	s.worker.yielded = clock()

	var served *region
	for callers := p.callers.Load(); int(callers) <= index; callers = p.callers.Load() {
		caller := &p.seats[index%int(callers)]
		stays := func() bool { return p.callers.Load() == callers }
		var r *region
		changed := func() bool {
			r = caller.region.Load()
			return r != nil && r != served || !stays()
		}
		if !s.worker.spin(changed) {
			return
		}
		if served = nil; stays() && r != nil && r.serve(index/int(callers), &s.worker, stays) {
			served = r
		}
	}
}

func (t *thread) runAlone(tasks int, body func(task int, s *Scratch)) {
	for task := range tasks {
		t.Rewind(0)
		body(task, &t.Scratch)
	}
}

// spin polls ready for up to idleLimit, and reports whether it came true.
func (t *thread) spin(ready func() bool) bool {
	for start := time.Duration(0); ; {
		for range 512 {
			if ready() {
				return true
			}
		}
		now := clock()
		if start == 0 {
			start = now
		} else if now-start > idleLimit {
			return false
		}
		if now-t.yielded > turn {
			t.yield(now)
		}
	}
}

func (t *thread) yield(now time.Duration) {
	runtime.Gosched()
	t.yielded = now
}

var epoch = time.Now()

func clock() time.Duration { return time.Since(epoch) }
