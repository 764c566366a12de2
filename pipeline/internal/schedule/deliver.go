package schedule

import (
	"slices"
	"time"

	"github.com/wick/wick/pipeline/internal/life"
)

// rows are a job's logits for one or more positions or, if they are greedy, the likeliest id for each.
type rows struct {
	values []float32
	greedy bool
}

// deliver hands a job its logits, and ends it if it is done.
func (s *Scheduler) deliver(seq *sequence, logits rows, draft []int) {
	done := false
	err := life.Contain(func() (err error) {
		done, err = s.advance(seq, logits, draft)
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
func (s *Scheduler) advance(seq *sequence, logits rows, draft []int) (done bool, err error) {
	if seq.Branch != nil {
		return s.branch(seq, logits.values)
	}
	width := s.vocab
	if logits.greedy {
		width = 1
	}
	for row := range slices.Chunk(logits.values, width) {
		if ready, err := seq.ready(); !ready {
			seq.held, seq.heldAt = &rows{slices.Clone(row), logits.greedy}, time.Now()
			seq.keepCached(seq.wanted + 1)
			return false, err
		}
		var id int
		if logits.greedy {
			id = int(row[0])
			done = seq.Likeliest(id)
		} else if id, done, err = seq.Next(row); err != nil {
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
