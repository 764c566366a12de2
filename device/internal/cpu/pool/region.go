package pool

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/wick/wick/internal/round"
)

// shardThreads is how many threads share a counter. An atomic addition takes its cache line from another core, so
// with one counter 64 threads would queue for longer than a short region lasts.
const shardThreads = 8

// A region is one call of Run.
type region struct {
	body     func(task int, s *Scratch)
	tasks    int
	shards   []shard // of n, shard i has the tasks i, i+n, i+2n and so on
	finished sync.WaitGroup
	panicked atomic.Pointer[any]
	only     [1]shard // backs the shards of a small pool, which saves an allocation
}

type shard struct {
	_          cpu.CacheLinePad
	next, left atomic.Int64
}

func newRegion(tasks, threads int, body func(task int, s *Scratch)) *region {
	r := &region{body: body, tasks: tasks}
	r.shards = r.only[:]
	if n := round.DivUp(min(tasks, threads), shardThreads); n > 1 {
		r.shards = make([]shard, n)
	}
	for i := range r.shards {
		r.shards[i].next.Store(int64(i))
		r.shards[i].left.Store(int64(round.DivUp(tasks-i, len(r.shards))))
	}
	r.finished.Add(len(r.shards))
	return r
}

// serve claims tasks, first from the shard of the given thread, and reports whether it went on until none was left.
// It asks stays after each. Nothing is assigned in advance, so a late worker delays nobody.
func (r *region) serve(rank int, t *thread, stays func() bool) bool {
	n, tasks := int64(len(r.shards)), int64(r.tasks)
	for i := range r.shards {
		s, served := &r.shards[(rank+i)%len(r.shards)], int64(0)
		for s.next.Load() < tasks {
			task := s.next.Add(n) - n
			if task >= tasks {
				break
			}
			t.Rewind(0)
			r.call(int(task), &t.Scratch)
			served++
			if !stays() {
				r.report(s, served)
				return false
			}
			if now := clock(); now-t.yielded > turn {
				r.report(s, served) // The region need not wait for this thread's next turn.
				served = 0
				t.yield(now)
			}
		}
		r.report(s, served)
	}
	return true
}

func (r *region) report(s *shard, served int64) {
	if served > 0 && s.left.Add(-served) == 0 {
		r.finished.Done()
	}
}

func (r *region) ended() bool {
	for i := range r.shards {
		if r.shards[i].left.Load() != 0 {
			return false
		}
	}
	return true
}

func (r *region) call(task int, s *Scratch) {
	defer func() {
		if v := recover(); v != nil {
			r.panicked.CompareAndSwap(nil, new(v))
		}
	}()
	r.body(task, s)
}
