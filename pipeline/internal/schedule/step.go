package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/life"
	"github.com/wick/wick/tensor"
)

// step runs the model once and hands each job its logits. If the model fails, each part runs again alone, so that
// only the one at fault ends.
func (s *Scheduler) step(batch []part) {
	began := time.Now()
	err := life.Contain(func() error { return s.forward(batch) })
	if err != nil && len(batch) == 1 {
		s.end(batch[0].sequence, err)
		return
	}
	if err != nil {
		for _, p := range batch {
			s.retry(p)
		}
		return
	}
	if !s.measured {
		s.measure(batch[0].sequence)
	}

	s.steps++
	computed, written, onlyAnswers := 0, 0, true
	for _, p := range batch {
		length := len(p.tokens)
		p.request.served += p.count * (1 + len(p.othersAt(p.start)))
		s.deliver(p.sequence, p.result, p.draft)
		if p.cache != nil && len(p.tokens) > len(p.Prompt) && p.outputs() > 0 {
			p.settle(length)
		}
		computed, written = computed+p.count+len(p.draft), written+len(p.tokens)-length
		onlyAnswers = onlyAnswers && p.start >= len(p.Prompt) && p.Branch == nil
	}
	if onlyAnswers {
		s.costs.recordStep(computed, written, time.Since(began))
	}
}

// retry runs a part of a failed step alone, after any tokens that its cache loses in going back.
func (s *Scheduler) retry(p part) {
	p.dropForks()
	for at := p.cache.Truncate(p.shared(p.start)); at < p.start && p.cache != nil; {
		count := p.Inputs.chunk(at, min(p.start-at, p.inStep(at, chunkAlone)))
		if at+count > p.start {
			return // The part began within a span. The next plan goes on from what the cache has.
		}
		s.step([]part{{sequence: p.sequence, start: at, count: count}})
		at += count
	}
	if p.cache != nil {
		s.step([]part{p})
	}
}

// forward gives each part of the batch its result.
func (s *Scheduler) forward(batch []part) (err error) {
	if err := s.encode(batch); err != nil {
		return err
	}
	var ids []int
	var sequences []nn.Sequence
	outputs := 0
	for _, p := range batch {
		ids = append(append(ids, p.tokens[p.start:p.start+p.count]...), p.draft...)
		tokens := p.count + len(p.draft)
		seq := nn.Sequence{Tokens: tokens, Cache: p.cache, SkipOutputs: tokens - p.outputs(), Memory: p.memory}
		seq.Length = len(p.tokens)
		if p.Inputs != noInputs {
			seq.Inputs = &p.Inputs.tokens
		}
		if s.needsSnapshot(p) {
			p.cache.Snapshot()
		}
		ids, sequences = p.appendOthers(ids, append(sequences, seq))
		outputs += p.rows()
	}
	ids, sequences, outputs = s.pad(ids, sequences, outputs)
	defer s.dropPadding()
	tensor.Within(s.device, func(scope tensor.Place) {
		logits := runModel(s.model, s.config.Precision, tensor.FromSlice(scope, ids), sequences)
		if want := []int{outputs, s.vocab}; !slices.Equal(logits.Shape(), want) {
			err = fmt.Errorf("the model returned logits of shape %v, not %v: select their rows with step.Outputs", logits.Shape(), want)
			return
		}
		s.read(logits, batch)
	})
	return err
}

func runModel(m models.LanguageModel, p tensor.Precision, ids *tensor.Tensor, sequences []nn.Sequence) *tensor.Tensor {
	return tensor.WithPrecision(ids, p, func(ids *tensor.Tensor) *tensor.Tensor {
		return m.Forward(ids, nn.NewStep(ids, sequences...))
	})
}
