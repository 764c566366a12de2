package grammar

import (
	"context"
	"math"
	"math/bits"
	"slices"
)

// Matcher follows one answer through a rule. It is a sample.Constraint.
//
// A mask may take long to work out, so that is a step of its own: before each Mask, either Ready must have reported
// true or Prepare must have succeeded.
type Matcher struct {
	masks    *Masks
	rule     *Rule  // for what follows the answer so far, but for the unread text
	unread   []byte // the latest token, until its mask is ready
	mask     *mask
	finished bool
}

// NewMatcher starts an answer that keeps to a rule.
func (m *Masks) NewMatcher(r *Rule) *Matcher { return &Matcher{masks: m, rule: r} }

// Ready reports whether the next mask is at hand. It never waits.
func (m *Matcher) Ready() bool {
	if m.mask == nil {
		if rule, mask := m.masks.recall(m.rule, m.unread); mask != nil {
			m.rule, m.unread, m.mask = rule, nil, mask
		}
	}
	return m.mask != nil
}

// Prepare works out the next mask, in its turn among those of all requests.
func (m *Matcher) Prepare(ctx context.Context) error {
	rule, mask, err := m.masks.compute(ctx, m.rule, m.unread)
	if err == nil {
		m.rule, m.unread, m.mask = rule, nil, mask
	}
	return err
}

var noneAllowed = slices.Repeat([]float32{float32(math.Inf(-1))}, 64)

// Mask sets the logits of the tokens that cannot come next to -Inf. There must be one for each token of the vocabulary.
func (m *Matcher) Mask(logits []float32) {
	forbidden := noneAllowed[0]
	for i, word := range m.mask.allowed {
		run := logits[i*64 : min(i*64+64, len(logits))]
		if word == 0 {
			copy(run, noneAllowed)
			continue
		}
		for rest := ^word; bits.TrailingZeros64(rest) < len(run); rest &= rest - 1 {
			run[bits.TrailingZeros64(rest)] = forbidden
		}
	}
}

// Advance moves past a token that Mask allowed.
func (m *Matcher) Advance(id int) {
	m.unread = m.masks.vocabulary.tokens[id]
	if marker, ok := m.masks.markers[id]; ok {
		m.unread = []byte(marker)
	}
	m.finished, m.mask = slices.Contains(m.mask.final, int32(id)), nil
}

// Finished reports whether the answer is complete and nothing can be added to it.
func (m *Matcher) Finished() bool { return m.finished }
