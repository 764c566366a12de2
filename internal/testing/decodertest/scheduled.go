package decodertest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
	"github.com/wick/wick/tokenizer"
)

// strayID is no alias. The model gets it as it is, which takes a sequence off the reference's.
const strayID = 7

// A tutor makes a generator write the reference's sequence, and checks every row of logits on the way. The generator
// sees an alias in place of each id. Aliases repeat, so that prompt lookup makes both right and wrong guesses.
type tutor struct {
	*Reference
	t       *testing.T
	aliases []int

	failAt                            int // a position at which the next step of several sequences fails, or 0
	steps, checked, computed, strayed int
}

func (m *tutor) Info() models.LanguageInfo { return m.Model.Info() }

func (m *tutor) Forward(aliases *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	ids, positions := tensor.ToSlice[int](aliases), tensor.ToSlice[int](step.Positions())
	var outputs []int // the position of each, or -1 if its sequence has strayed
	row := 0
	for _, seq := range step.Sequences() {
		onTrack := true
		for i := range seq.Tokens {
			position := positions[row]
			if onTrack = onTrack && ids[row] == m.aliases[position]; onTrack {
				ids[row] = m.IDs[position]
			} else {
				position = -1
				m.strayed++
			}
			if row++; i >= seq.SkipOutputs {
				outputs = append(outputs, position)
			}
		}
	}
	logits := m.Model.Forward(tensor.FromSlice(aliases, ids), step)
	if m.failAt > 0 && len(step.Sequences()) > 1 && slices.Contains(positions, m.failAt) {
		m.failAt = 0
		panic("the step fails after every layer has changed its state")
	}
	m.steps, m.computed = m.steps+1, m.computed+len(ids)
	return tensor.FromSlice(aliases, m.correct(tensor.ToSlice[float32](logits), outputs), logits.Shape()...)
}

// correct checks the logits of the given positions, and replaces each row with one that chooses the next alias.
func (m *tutor) correct(logits []float32, positions []int) []float32 {
	for i, position := range positions {
		row := logits[i*len(m.last):][:len(m.last)]
		if position >= 0 {
			m.compare(m.t, row, position, position+1)
			m.checked++
		}
		clear(row)
		row[m.aliases[position+1]] = 1
	}
	return logits
}

// A lesson is a generator for a tutor.
type lesson struct {
	*tutor
	g *pipeline.Generator
}

func (r *Reference) newLesson(t *testing.T, tok *tokenizer.Tokenizer, opts ...pipeline.Option) lesson {
	m, random := &tutor{Reference: r, t: t}, rand.New(rand.NewPCG(1, 1))
	for len(m.aliases) <= len(r.IDs) {
		m.aliases = append(m.aliases, []int{20, 21, 22, 23, 24, 25}[:3+random.IntN(4)]...)
	}
	g, err := pipeline.NewGenerator(m, tok, r.Device, append(opts, pipeline.KVDType(tensor.F32))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.Close() })
	return lesson{m, g}
}

// write continues the first tokens of the sequence up to the given length, and returns how many were found cached.
func (l lesson) write(from, to int, opts ...pipeline.GenerateOption) int {
	l.t.Helper()
	answer := l.ask(l.aliases[:from], to-from, opts...)
	var ids []int
	for _, piece := range answer.Pieces {
		ids = append(ids, piece.Token.ID)
	}
	if !slices.Equal(ids, l.aliases[from:to]) {
		l.t.Errorf("from token %d, got %v, want %v", from, ids, l.aliases[from:to])
	}
	return answer.CachedTokens
}

// branch asks for a token after a prompt that leaves the sequence at the given length.
func (l lesson) branch(at int) {
	l.ask(slices.Concat(l.aliases[:at], slices.Repeat([]int{strayID}, 20)), 1)
}

func (l lesson) ask(prompt []int, tokens int, opts ...pipeline.GenerateOption) pipeline.Answer {
	opts = append(opts, pipeline.Temperature(0), pipeline.MaxTokens(tokens))
	answer, err := pipeline.Collect(l.g.GenerateIDs(l.t.Context(), prompt, opts...))
	if err != nil {
		l.t.Error(err)
	}
	return answer
}

// CheckScheduled runs the sequence through a generator. tok is any tokenizer that suits the model's vocabulary.
func (r *Reference) CheckScheduled(t *testing.T, tok *tokenizer.Tokenizer) {
	for name, check := range map[string]func(lesson){
		"repeated": lesson.checkRepeated, "shared": lesson.checkShared, "lookup": lesson.checkLookup,
		"together": lesson.checkTogether,
	} {
		t.Run(name, func(t *testing.T) {
			l := r.newLesson(t, tok)
			if check(l); l.checked == 0 {
				t.Error("no logits were checked")
			}
		})
	}
	t.Run("tight", func(t *testing.T) {
		cache := nn.NewCache(tensor.F32)
		r.Feed(t, cache, len(r.IDs))
		budget := cache.Bytes() // for one whole sequence, without snapshots
		l := r.newLesson(t, tok, pipeline.CacheBudget(budget))
		l.writeTogether(pipeline.PromptLookup(true))
		if held := l.g.Stats().CacheBytes; held > budget {
			t.Errorf("the caches hold %d bytes of %d", held, budget)
		}
	})
}

func (l lesson) checkRepeated() {
	l.write(100, 103)
	if cached := l.write(100, 110); cached != 99 {
		l.t.Errorf("a repeated prompt of 100 tokens found %d cached", cached)
	}
	if cached := l.write(130, 132); cached != 109 {
		l.t.Errorf("a prompt that goes on from 109 cached tokens found %d", cached)
	}
}

func (l lesson) checkShared() {
	l.branch(90)
	l.write(100, 102) // If the model cannot rewind, this is the prompt that shows where a snapshot is wanted.
	l.branch(95)
	before := l.computed
	if l.write(92, 94); l.computed-before > 3 {
		l.t.Errorf("after 90 shared tokens, 93 took %d to be computed", l.computed-before)
	}
}

func (l lesson) checkLookup() {
	l.write(10, len(l.IDs), pipeline.PromptLookup(true))
	if l.strayed == 0 || l.steps > len(l.IDs)*3/4 {
		l.t.Errorf("%d tokens took %d steps, with %d wrong guesses", len(l.IDs)-10, l.steps, l.strayed)
	}
}

func (l lesson) checkTogether() {
	l.failAt = 120
	l.writeTogether()
	if l.failAt != 0 {
		l.t.Error("no step of several sequences reached the failure")
	}
}

// writeTogether has four answers, to prompts of three lengths, written at once.
func (l lesson) writeTogether(opts ...pipeline.GenerateOption) {
	var prompts []pipeline.Input
	lengths := []int{1, 70, 70, 100}
	for _, length := range lengths {
		prompts = append(prompts, pipeline.IDInput(l.aliases[:length]))
	}
	opts = append(opts, pipeline.Temperature(0), pipeline.MaxTokens(100))
	for piece, err := range l.g.Answers(l.t.Context(), prompts, 1, opts...) {
		if err != nil {
			l.t.Fatal(err)
		}
		if want := l.aliases[lengths[piece.Index]]; piece.Token.ID != want {
			l.t.Fatalf("answer %d has %d at position %d, want %d", piece.Index, piece.Token.ID, lengths[piece.Index], want)
		}
		lengths[piece.Index]++
	}
}
