package schedule

import (
	"slices"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/nn"
)

// A Branch continues one of a job's answers with a token.
type Branch struct {
	Parent int // the index of the answer's logits
	ID     int
}

// A beam is one of a job's answers, after its prompt.
type beam struct {
	tokens []int
	cache  *nn.Cache
}

// branching is the state of a job with several answers of one length. The first is the sequence's own, and computes
// their common trunk alone. Beyond the trunk they go in step, on forks of its cache.
type branching struct {
	others     []beam // whose caches are nil until the first has computed the trunk
	trunk      int    // the number of tokens that they all share, if there are others
	otherBytes int    // what their caches add to the first's
}

// shared returns how many of the first n tokens all the job's answers have.
func (seq *sequence) shared(n int) int {
	if len(seq.others) == 0 {
		return n
	}
	return min(n, seq.trunk)
}

// othersAt returns the further answers that a part which starts at the given token computes.
func (seq *sequence) othersAt(start int) []beam {
	if start < seq.trunk {
		return nil
	}
	return seq.others
}

// inStep returns how many tokens to compute from start, in place of count: no part goes past the trunk's end, and
// beyond it the answers share the count.
func (seq *sequence) inStep(start, count int) int {
	if start < seq.trunk {
		return seq.shared(start+count) - start
	}
	return (count + len(seq.others)) / (1 + len(seq.others))
}

// appendOthers adds to a step the part's further answers, each like the last of the sequences but for its cache.
func (p part) appendOthers(ids []int, sequences []nn.Sequence) ([]int, []nn.Sequence) {
	like, others := sequences[len(sequences)-1], p.othersAt(p.start)
	for i := range others {
		if others[i].cache == nil {
			others[i].cache = p.cache.Fork()
		}
		like.Cache = others[i].cache
		ids, sequences = append(ids, others[i].tokens[p.start:p.start+p.count]...), append(sequences, like)
	}
	return ids, sequences
}

// dropForks frees the caches of the further answers. The first's must then hold no more than the trunk.
func (seq *sequence) dropForks() {
	for i, other := range seq.others {
		if other.cache != nil {
			other.cache.Reset()
			seq.others[i].cache = nil
		}
	}
	seq.otherBytes = 0
}

// forkBytes returns what the further answers' caches add at a length. They share the trunk's whole pages.
func (s *Scheduler) forkBytes(seq *sequence, length int) int {
	if length <= seq.trunk {
		return 0
	}
	each := (pagesFor(length) - seq.trunk/backend.PageTokens) * s.pageBytes
	if s.snapshots { // Such state is copied, where a memory's keys and values are shared.
		each += s.fixedBytes
	}
	return len(seq.others) * each
}

// branch is advance for a job that has a Branch function.
func (s *Scheduler) branch(seq *sequence, logits []float32) (done bool, err error) {
	rows := slices.Collect(slices.Chunk(logits, s.vocab))
	for ; len(rows) > 0 && seq.wanted < len(seq.Prompt)-1; rows, seq.wanted = rows[1:], seq.wanted+1 {
		if _, done, err = seq.Next(rows[0]); done || err != nil {
			return done, err
		}
	}
	if len(rows) > 0 {
		next, err := seq.Branch(rows)
		if len(next) == 0 || err != nil {
			return true, err
		}
		seq.follow(next)
	}
	seq.otherBytes = s.forkBytes(seq, seq.cache.Len())
	return false, nil
}

// follow replaces the job's answers. A cache goes to its answer's first child, and the others get forks.
func (seq *sequence) follow(next []Branch) {
	parents := append([]beam{{seq.tokens, seq.cache}}, seq.others...)
	children, passedOn := make([]beam, len(next)), make([]bool, len(parents))
	passedOn[0] = seq.cache == seq.Cache // A lent cache stays as it is.
	for i, branch := range next {
		child := parents[branch.Parent]
		if passedOn[branch.Parent] {
			child.tokens, child.cache = slices.Clone(child.tokens), child.cache.Fork()
		}
		child.tokens = append(child.tokens, branch.ID)
		children[i], passedOn[branch.Parent] = child, true
	}
	for i, parent := range parents {
		if !passedOn[i] {
			parent.cache.Reset()
		}
	}
	seq.tokens, seq.cache, seq.others = children[0].tokens, children[0].cache, children[1:]
	seq.wanted++
	seq.trunk = seq.wanted
	for _, other := range seq.others {
		seq.trunk = commonPrefix(seq.tokens[:seq.trunk], other.tokens)
	}
}
