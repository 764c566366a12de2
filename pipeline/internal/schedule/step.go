package schedule

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// step runs the model once and hands each job its logits. If the model fails, each part runs again alone, so that
// only the one at fault ends.
func (s *Scheduler) step(batch []part) {
	err := contain(func() error { return s.forward(batch) })
	if err != nil && len(batch) == 1 {
		s.end(batch[0].sequence, err)
		return
	}
	if err != nil {
		for _, p := range batch {
			p.cache.Truncate(p.start)
			s.step([]part{p})
		}
		return
	}
	if !s.measured {
		s.pageBytes, s.measured = batch[0].cache.Bytes(), true
	}

	logits := s.logits
	for _, p := range batch {
		size := p.outputs() * s.vocab
		done := false
		err := contain(func() (err error) {
			done, err = p.advance(logits[:size], s.vocab)
			return err
		})
		logits = logits[size:]
		if done && err == nil {
			s.keep(p.sequence)
		}
		if done || err != nil {
			s.end(p.sequence, err)
		}
	}
}

// forward leaves the logits of the batch in s.logits.
func (s *Scheduler) forward(batch []part) (err error) {
	var ids []int
	sequences := make([]nn.Sequence, len(batch))
	outputs := 0
	for i, p := range batch {
		ids = append(append(ids, p.tokens[p.start:p.start+p.count]...), p.draft...)
		tokens := p.count + len(p.draft)
		sequences[i] = nn.Sequence{Tokens: tokens, Cache: p.cache, SkipOutputs: tokens - p.outputs()}
		outputs += p.outputs()
	}
	tensor.Within(s.device, func(scope tensor.Place) {
		input := tensor.FromSlice(scope, ids)
		logits := s.model.Forward(input, nn.NewStep(input, sequences...))
		if want := []int{outputs, s.vocab}; !slices.Equal(logits.Shape(), want) {
			err = fmt.Errorf("the model returned logits of shape %v, not %v: select their rows with step.Outputs", logits.Shape(), want)
			return
		}
		s.logits = tensor.AppendTo(s.logits[:0], logits)
	})
	return err
}

// advance gives the job its rows of logits, up to the first that follows a wrong guess.
func (p part) advance(logits []float32, vocab int) (done bool, err error) {
	draft := p.draft
	for row := range slices.Chunk(logits, vocab) {
		var id int
		if id, done, err = p.Next(row); err != nil {
			return false, err
		}
		p.wanted++
		if p.wanted < len(p.tokens) && !done {
			continue
		}
		p.tokens = append(p.tokens, id)
		if done || len(draft) == 0 || draft[0] != id {
			break
		}
		draft = draft[1:]
	}
	if p.cache.Len() > p.wanted {
		p.cache.Truncate(p.wanted)
	}
	return done, nil
}

// contain calls f and turns any panic into an error. No caller could recover one from the scheduler's goroutine.
func contain(f func() error) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case *tensor.Error:
			err = v
		default:
			err = fmt.Errorf("panic at %s: %v", panicSite(), v)
		}
	}()
	return f()
}

// panicSite returns the line that panicked, when called from a deferred function.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
