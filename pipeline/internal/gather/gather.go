// Package gather runs an encoder on the texts of many callers at once.
//
// It has no goroutine of its own. A caller queues its texts and, when the model is free, runs one pass over whatever
// is at the head of the queue, its own or others'. A lone caller therefore never waits for company.
//
// Passes take turns between two orders: the oldest jobs first, and those first whose callers have asked for the least.
// So a small call waits for at most two passes however many large ones there are, and large ones still move on.
package gather

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// A Queue shares passes of a function that maps each input to one output.
type Queue[In, Out any] struct {
	pass   func([]In) ([]Out, error)
	budget int
	turn   chan struct{} // holds a value during a pass

	mu      sync.Mutex
	waiting []*job[In, Out]
	byAge   bool // the order of the next pass
}

type job[In, Out any] struct {
	ctx     context.Context
	inputs  []In
	size    int
	served  int
	taken   bool
	outputs []Out
	err     error
	done    chan struct{}
}

// New returns a queue whose passes take jobs up to a total size of budget, or one job that is larger.
func New[In, Out any](budget int, pass func([]In) ([]Out, error)) *Queue[In, Out] {
	return &Queue[In, Out]{pass: pass, budget: budget, turn: make(chan struct{}, 1)}
}

// Run returns the outputs for inputs, which go through one pass together and count as size against its budget.
// served is the size of all that the caller has asked for so far, these inputs included.
func (q *Queue[In, Out]) Run(ctx context.Context, inputs []In, size, served int) ([]Out, error) {
	j := &job[In, Out]{ctx: ctx, inputs: inputs, size: size, served: served, done: make(chan struct{})}
	q.mu.Lock()
	q.waiting = append(q.waiting, j)
	q.mu.Unlock()
	for {
		select {
		case <-j.done:
			return j.outputs, j.err
		case <-ctx.Done():
			return nil, ctx.Err()
		case q.turn <- struct{}{}:
			q.takeTurn(j)
		}
	}
}

func (q *Queue[In, Out]) takeTurn(own *job[In, Out]) {
	defer func() { <-q.turn }()
	select {
	case <-own.done: // Another caller has just run it.
	default:
		q.run(q.nextJobs())
	}
}

// nextJobs takes the jobs of one pass from the queue, and ends those on the way that are no longer to be run.
func (q *Queue[In, Out]) nextJobs() (jobs []*job[In, Out]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	order, size := q.waiting, 0
	if !q.byAge {
		bySize := func(a, b *job[In, Out]) int { return cmp.Compare(a.served, b.served) }
		order = slices.SortedStableFunc(slices.Values(order), bySize)
	}
	for _, j := range order {
		if err := j.ctx.Err(); err != nil {
			j.finish(nil, err)
		} else if len(jobs) == 0 || size+j.size <= q.budget {
			jobs, size = append(jobs, j), size+j.size
		} else {
			break
		}
		j.taken = true
	}
	q.waiting, q.byAge = slices.DeleteFunc(q.waiting, func(j *job[In, Out]) bool { return j.taken }), !q.byAge
	return jobs
}

func (q *Queue[In, Out]) run(jobs []*job[In, Out]) {
	if len(jobs) == 0 {
		return
	}
	var inputs []In
	for _, j := range jobs {
		inputs = append(inputs, j.inputs...)
	}
	outputs, err := q.pass(inputs)
	for i, j := range jobs {
		switch n := len(j.inputs); {
		case err == nil:
			j.finish(outputs[:n:n], nil)
			outputs = outputs[n:]
		case len(jobs) == 1:
			j.finish(nil, err)
		default: // Only the job at fault should fail.
			q.run(jobs[i : i+1])
		}
	}
}

func (j *job[In, Out]) finish(outputs []Out, err error) {
	j.outputs, j.err = outputs, err
	close(j.done)
}
