package grammar

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wick/wick/internal/fair"
)

// ErrTooComplex says that a mask would take too long to work out.
var ErrTooComplex = errors.New("the schema leaves too many alternatives open at once; simplify it")

// What the requests in progress may keep between them.
const (
	poolSize  = 300_000 // in the measure of [Compiler.Size]
	smallSize = 1000    // a grammar that is let in whatever the others hold
	poolWork  = 1 << 17 // in their automata
	leastWork = 1 << 13 // that each may keep, however many there are
	maxMasks  = 256     // for each
)

// A Pool bounds the memory of the grammars that are in use. The zero value is ready.
type Pool struct {
	size, open atomic.Int64
}

// Masks works out and remembers which tokens may come next, for all the answers to one request.
type Masks struct {
	pool       *Pool
	size       int
	vocabulary *Vocabulary
	stops      []int
	markers    map[int]string

	mu        sync.Mutex
	automaton *automaton
	known     map[state]*mask
	latest    time.Duration // what the latest mask took, which is the best guess for the next
}

type mask struct {
	allowed tokenSet
	final   []int32 // the tokens after which nothing can follow
}

// Open returns the masks for rules of the given size, to be closed after use, or nil if the pool has no room.
//
// The stop tokens are allowed where the rule is satisfied, and nowhere else. Markers are tokens outside the
// vocabulary's text that the answers spell out, such as a special <tool_call>.
func (p *Pool) Open(size int, v *Vocabulary, stops []int, markers map[int]string) *Masks {
	m := &Masks{pool: p, size: size, vocabulary: v, stops: stops, markers: markers}
	p.open.Add(1)
	if p.size.Add(int64(size)) > poolSize && size > smallSize {
		m.Close()
		return nil
	}
	m.forget()
	return m
}

// Close gives the masks' room back to the pool.
func (m *Masks) Close() {
	m.pool.open.Add(-1)
	m.pool.size.Add(-int64(m.size))
}

func (m *Masks) forget() { m.automaton, m.known = newAutomaton(), map[state]*mask{} }

// recall is compute for a mask that is known and can be had without waiting. Otherwise it returns nil.
func (m *Masks) recall(from *Rule, text []byte) (*Rule, *mask) {
	if !m.mu.TryLock() {
		return nil, nil
	}
	defer m.mu.Unlock()
	s := m.automaton.retrace(m.automaton.states[from], text)
	return m.automaton.rules[s], m.known[s]
}

// compute returns the rule for what follows a text, and its mask.
func (m *Masks) compute(ctx context.Context, from *Rule, text []byte) (to *Rule, found *mask, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	err = fair.Masks.Run(ctx, m.latest, func(ctx context.Context) error {
		began, a := time.Now(), m.automaton
		a.begin(ctx)
		s := a.walk(a.stateOf(from), text)
		if m.known[s] == nil {
			m.known[s] = m.maskOf(s)
			m.latest = time.Since(began)
		}
		to, found = a.rules[s], m.known[s]
		share := max(leastWork, poolWork/int(max(1, m.pool.open.Load())))
		if a.err != nil || a.work > share || len(m.known) > maxMasks {
			m.forget()
		}
		return a.err
	})
	return to, found, err
}

func (m *Masks) maskOf(s state) *mask {
	a := m.automaton
	found := m.vocabulary.mask(a, s)
	for id, text := range m.markers {
		to := a.walk(s, []byte(text))
		if found.allowed.put(id, to != dead); a.rules[to] == empty {
			found.final = append(found.final, int32(id))
		}
	}
	for _, id := range m.stops {
		if id >= 0 && id < len(m.vocabulary.tokens) {
			found.allowed.put(id, s != dead && a.rules[s].nullable)
		}
	}
	return found
}
