package sample

import (
	"slices"

	"github.com/wick/wick/internal/backend"
)

// SuitsDevice reports whether a [backend.Draw] can say all that the settings do.
func (s *Settings) SuitsDevice() bool {
	return s.Constraint == nil && !s.Rules.rewrites() && !s.Rules.anyAfterMinP() && !s.Rules.hasTopH()
}

// AppendDraws appends what a device needs to choose the next token, and then the one after each token of a draft,
// supposing that the draft is right so far. The draws last until the next call of Accept or Next.
func (s *Sampler) AppendDraws(draws []backend.Draw, draft []int) []backend.Draw {
	d := backend.Draw{
		Wanted: true, Bias: s.biases, Seen: s.seen,
		RepetitionPenalty: s.RepetitionPenalty, FrequencyPenalty: s.FrequencyPenalty, PresencePenalty: s.PresencePenalty,
		TopK: s.TopK, TopP: s.TopP, MinP: s.MinP,
	}
	known := len(s.tokens)
	for i := range len(draft) + 1 {
		if s.ruled {
			s.tokens = append(s.tokens[:known], draft[:i]...)
			banned := s.appendSuppressed(s.appendBanned(nil))
			slices.Sort(banned)
			d.Banned = slices.Compact(banned)
		}
		if s.Temperature > coldest {
			d.Temperature, d.Point = s.Temperature, s.peek(i)
		}
		if i > 0 && s.penalizes() {
			d.Seen = withOneMore(d.Seen, int32(draft[i-1]))
		}
		draws = append(draws, d)
	}
	s.tokens = s.tokens[:known]
	return draws
}

func withOneMore(seen []backend.Counted, id int32) []backend.Counted {
	i := slices.IndexFunc(seen, func(c backend.Counted) bool { return c.ID == id })
	if i < 0 {
		return append(slices.Clip(seen), backend.Counted{ID: id, Count: 1})
	}
	seen = slices.Clone(seen)
	seen[i].Count++
	return seen
}

// Accept is Next for a token that a device has chosen.
func (s *Sampler) Accept(id int) error {
	switch id {
	case backend.NotFinite:
		return ErrNotFinite
	case backend.NoToken:
		return ErrNoneAllowed
	}
	if s.Temperature > coldest {
		s.point()
	}
	s.record(id)
	return nil
}

// peek returns the random number that point will after i others.
func (s *Sampler) peek(i int) float64 {
	for len(s.points) <= i {
		s.points = append(s.points, s.random.Float64())
	}
	return s.points[i]
}

// point returns the next random number. Each token that is drawn takes one, wherever it is chosen.
func (s *Sampler) point() float64 {
	point := s.peek(0)
	s.points = slices.Delete(s.points, 0, 1)
	return point
}
