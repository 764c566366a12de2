package schedule

import (
	"slices"
	"time"

	"github.com/wick/wick/pipeline/internal/life"
)

// deliver hands a job its logits, and ends it if it is done.
func (s *Scheduler) deliver(seq *sequence, result rows, draft []int) {
	done := false
	err := life.Contain(func() (err error) {
		done, err = s.advance(seq, result, draft)
		return err
	})
	if done && err == nil {
		s.keep(seq)
	}
	if done || err != nil {
		s.end(seq, err)
	}
}

// advance gives the job its rows, up to the first that follows a wrong guess. If the job is not ready for one, that
// row is held. The job then sits steps out.
func (s *Scheduler) advance(seq *sequence, result rows, draft []int) (done bool, err error) {
	if seq.Branch != nil {
		return s.branch(seq, result.logits)
	}
	for !result.isEmpty() {
		var row rows
		row, result = result.cut(s.vocab)
		if ready, err := seq.ready(); !ready {
			seq.held, seq.heldAt = row.clone(), time.Now()
			seq.keepCached(seq.wanted + 1)
			return false, err
		}
		var id int
		if id, done, err = seq.take(row); err != nil {
			return false, err
		}
		seq.wanted++
		if seq.wanted < len(seq.tokens) && !done {
			continue
		}
		if seq.tokens = append(seq.tokens, id); done {
			break
		}
		if s.prepare(seq); len(draft) == 0 || draft[0] != id {
			break
		}
		draft = draft[1:]
	}
	seq.keepCached(seq.wanted)
	return done, nil
}

func (seq *sequence) take(row rows) (id int, done bool, err error) {
	if len(row.choices) == 0 {
		return seq.Next(row.logits)
	}
	done, err = seq.Chosen(&row.choices[0])
	return int(row.choices[0].ID), done, err
}

// keepCached drops from the cache any guesses beyond that many tokens. A cache that cannot rewind goes back to the
// start of the draft, and the next step computes the right guesses again.
func (seq *sequence) keepCached(tokens int) {
	if seq.cache.Len() > tokens {
		seq.cache.Truncate(tokens)
	}
}

// prepare starts any work that the job needs before its next logits. The step that computes them runs meanwhile.
func (s *Scheduler) prepare(seq *sequence) {
	if seq.Prepare == nil {
		return
	}
	if work := seq.Prepare(); work != nil {
		result, ctx := make(chan error, 1), seq.request.ctx
		seq.preparing = result
		go func() {
			result <- life.Contain(func() error { return work(ctx) })
			s.wake()
		}()
	}
}

// ready reports whether the job can take its next logits, or else why it never will.
func (seq *sequence) ready() (bool, error) {
	select {
	case err := <-seq.preparing:
		seq.preparing = nil
		return err == nil, err
	default:
		return seq.preparing == nil, nil
	}
}

// isPreparing reports whether the job's work is still under way.
func (seq *sequence) isPreparing() bool { return seq.preparing != nil && len(seq.preparing) == 0 }

// resume delivers the held logits of the jobs whose work has ended.
func (s *Scheduler) resume() {
	for _, seq := range slices.Clone(s.running) {
		if held := seq.held; held != nil && len(seq.preparing) > 0 {
			seq.held = nil
			s.deliver(seq, *held, nil)
		}
	}
}
