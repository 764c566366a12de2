package schedule

import (
	"slices"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/tensor"
)

// rows are what a job gets for one or more positions: their logits, or else the tokens that the device chose.
type rows struct {
	logits  []float32
	choices []backend.Choice
}

// cut returns the first row, and the rest.
func (r rows) cut(vocab int) (first, rest rows) {
	if len(r.choices) > 0 {
		return rows{choices: r.choices[:1]}, rows{choices: r.choices[1:]}
	}
	return rows{logits: r.logits[:vocab]}, rows{logits: r.logits[vocab:]}
}

func (r rows) isEmpty() bool { return len(r.logits)+len(r.choices) == 0 }

func (r rows) clone() *rows { return &rows{slices.Clone(r.logits), slices.Clone(r.choices)} }

// reading is memory that each step's results reuse.
type reading struct {
	rows
	draws []backend.Draw
}

// read gives each part its result, and copies from the device no more than that. Any rows after theirs are padding.
func (s *Scheduler) read(logits *tensor.Tensor, batch []part) {
	_, samples := backend.Of(logits.Device()).(backend.Sampler)
	chosen := samples && s.sample(logits, batch) || !samples && s.findLikeliest(logits, batch)
	isChosen := func(p part) bool { return chosen && p.Draws != nil }

	s.logits = s.logits[:0]
	row, unread := 0, 0 // Neighbours share a transfer.
	flush := func() {
		if unread > 0 {
			s.logits, unread = tensor.AppendTo(s.logits, logits.Narrow(0, row-unread, unread)), 0
		}
	}
	for _, p := range batch {
		if isChosen(p) {
			flush()
		} else {
			unread += p.rows()
		}
		row += p.rows()
	}
	flush()

	row, left := 0, s.logits
	for i, p := range batch {
		if size := p.rows() * s.vocab; isChosen(p) {
			batch[i].result = rows{choices: s.choices[row : row+p.rows()]}
		} else {
			batch[i].result, left = rows{logits: left[:size]}, left[size:]
		}
		row += p.rows()
	}
}

// sample has the device choose for the jobs that let it, and reports whether there were any.
func (s *Scheduler) sample(logits *tensor.Tensor, batch []part) (chosen bool) {
	draws := s.draws[:0]
	for _, p := range batch {
		if p.Draws != nil && p.rows() > 0 {
			draws, chosen = p.Draws(draws, p.draft), true
		} else {
			draws = append(draws, make([]backend.Draw, p.rows())...)
		}
	}
	if s.draws = append(draws, make([]backend.Draw, logits.Dim(0)-len(draws))...); chosen {
		s.choices = slices.Grow(s.choices[:0], len(s.draws))[:len(s.draws)]
		backend.SampleTensor(s.choices, logits, s.draws)
	}
	return chosen
}

// findLikeliest chooses for a batch of greedy jobs with the device's threads, and reports whether it could.
func (s *Scheduler) findLikeliest(logits *tensor.Tensor, batch []part) bool {
	if slices.ContainsFunc(batch, func(p part) bool { return !p.Greedy }) {
		return false
	}
	s.choices = s.choices[:0]
	peaks := tensor.ToSlice[float32](logits.Max(-1))
	for row, id := range tensor.ToSlice[int](logits.ArgMax(-1)) {
		if peaks[row]-peaks[row] != 0 {
			id = backend.NotFinite
		}
		s.choices = append(s.choices, backend.Choice{Scored: backend.Scored{ID: int32(id)}})
	}
	return true
}
