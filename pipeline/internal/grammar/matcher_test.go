package grammar

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

const stopToken = 0

func randomVocabulary(size int, alphabet string) *Vocabulary {
	return NewVocabulary(randomTokens(size, alphabet))
}

// randomTokens has a stop token, every byte, and random runs of the alphabet, some of them twice or cut short.
func randomTokens(size int, alphabet string) [][]byte {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune(alphabet)
	tokens := [][]byte{stopToken: nil}
	for b := range 256 {
		tokens = append(tokens, []byte{byte(b)})
	}
	for len(tokens) < size {
		token := make([]rune, 1+random.IntN(9))
		for i := range token {
			token[i] = letters[random.IntN(len(letters))]
		}
		text := []byte(string(token))
		if len(tokens)%50 == 0 {
			text = text[:1+random.IntN(len(text))]
		}
		tokens = append(tokens, text)
	}
	return tokens
}

func newMatcher(r *Rule, v *Vocabulary, stops []int, markers map[int]string) *Matcher {
	return new(Pool).Open(0, v, stops, markers).NewMatcher(r)
}

func prepare(tb testing.TB, m *Matcher) {
	if m.Ready() {
		return
	}
	if err := m.Prepare(tb.Context()); err != nil {
		tb.Fatal(err)
	}
}

// allowedIDs returns the tokens that a matcher's mask leaves.
func allowedIDs(t *testing.T, m *Matcher) (ids []int) {
	logits := make([]float32, len(m.masks.vocabulary.tokens))
	prepare(t, m)
	m.Mask(logits)
	for id, logit := range logits {
		if logit == 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestMaskEqualsTryingEachToken(t *testing.T) {
	rule := mustCompile(t, `{"anyOf": [{"type": "number"}, {"items": {"$ref": "#"}}, {"additionalProperties": {"maxLength": 9}}]}`)
	vocabulary, random, plain := randomVocabulary(1003, `{}[]"",:a1 \é`), rand.New(rand.NewPCG(3, 4)), plainAutomaton()
	for range 30 {
		m, at := newMatcher(rule, vocabulary, []int{stopToken}, nil), plain.stateOf(rule)
		for step := 0; step < 50 && !m.Finished(); step++ {
			ids := allowedIDs(t, m)
			rest := ids
			for id, token := range vocabulary.tokens {
				want := plain.walk(at, token) != dead && (id != stopToken || plain.rules[at].nullable)
				got := len(rest) > 0 && rest[0] == id
				if got != want {
					t.Fatalf("token %q: allowed is %v", token, got)
				} else if got {
					rest = rest[1:]
				}
			}
			id := ids[random.IntN(len(ids))]
			m.Advance(id)
			if at = plain.walk(at, vocabulary.tokens[id]); m.Finished() != (plain.rules[at] == empty) {
				t.Fatalf("after %q, Finished is %v", vocabulary.tokens[id], m.Finished())
			}
		}
	}
}

func TestLongAnswersKeepLittle(t *testing.T) {
	const length = 3000
	m := newMatcher(stringOf(length, length), randomVocabulary(300, "a"), nil, nil)
	prepare(t, m)
	m.Advance(1 + '"')
	for range length {
		allowedIDs(t, m)
		if m.Advance(1 + 'a'); len(m.masks.known) > maxMasks || m.masks.automaton.work > poolWork {
			t.Fatalf("it holds %d masks and %d states", len(m.masks.known), len(m.masks.automaton.rules))
		}
	}
	if ids := allowedIDs(t, m); len(ids) != 1 || ids[0] != 1+'"' {
		t.Errorf("after the last character, %v are allowed", ids)
	}
}

func TestStopTokensAndMarkers(t *testing.T) {
	const marker, stop = 0, 1 + 'b' // a stop token that is also text
	m := newMatcher(Sequence(Text("<m>"), Repeat(OneOf("b"), 1, 2)), randomVocabulary(257, ""), []int{stop, 9999}, map[int]string{marker: "<m>"})
	if ids := allowedIDs(t, m); len(ids) != 2 || ids[0] != marker {
		t.Errorf("at the start, %v are allowed", ids)
	}
	m.Advance(marker)
	if ids := allowedIDs(t, m); len(ids) != 0 {
		t.Errorf("%v are allowed, and would end the answer early", ids)
	}
}

func TestWideSchemas(t *testing.T) {
	vocabulary := randomVocabulary(5000, `"p0123456789 `)
	lengths := func(format string) string { return `{"anyOf": [` + joined(250, format) + `]}` }
	for schema, want := range map[string]error{
		`{"enum": [` + joined(90_000, `"p%d"`) + `]}`:                            nil,
		`{"properties": {` + joined(2000, `"p%d": {}`) + `}}`:                    nil,
		lengths(`{"maxLength": %d}`):                                             nil,
		`{"anyOf": [` + joined(40, lengths(`{"maxLength": 1%d%%02[1]d}`)) + `]}`: ErrTooComplex,
	} {
		m := newMatcher(mustCompile(t, schema), vocabulary, nil, nil)
		if err := m.Prepare(t.Context()); !errors.Is(err, want) {
			t.Errorf("%.40s: got %v, want %v", schema, err, want)
		}
	}
}

func TestAnEnumCostsLittleWhateverItsSize(t *testing.T) {
	m := newMatcher(mustCompile(t, `{"enum": [`+joined(20_000, `"p%d"`)+`]}`), randomVocabulary(300, `"p1`), nil, nil)
	if prepare(t, m); m.masks.automaton.work > 500 {
		t.Errorf("the first mask took %d derivatives", m.masks.automaton.work)
	}
}

func TestAnswersShareTheirMasks(t *testing.T) {
	first := newMatcher(anyString, randomVocabulary(300, "a"), nil, nil)
	second := first.masks.NewMatcher(anyString)
	if second.Ready() {
		t.Error("a mask is ready that nobody has worked out")
	}
	if prepare(t, first); !second.Ready() {
		t.Error("the second answer lacks the first one's mask")
	}
}

func TestACancelledMaskSpoilsNoOther(t *testing.T) {
	rule, vocabulary := mustCompile(t, `{"anyOf": [`+joined(200, `{"maxLength": %d}`)+`]}`), randomVocabulary(2000, `"ab`)
	m := newMatcher(rule, vocabulary, nil, nil)
	if err := m.Prepare(&expiring{t.Context(), 5}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if !slices.Equal(allowedIDs(t, m), allowedIDs(t, newMatcher(rule, vocabulary, nil, nil))) {
		t.Error("the mask has changed")
	}
}

// expiring is a context that ends when it has been asked a number of times.
type expiring struct {
	context.Context
	left int
}

func (c *expiring) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestThePoolRefusesOnlyLargeGrammars(t *testing.T) {
	var pool Pool
	open := func(size int) *Masks { return pool.Open(size, nil, nil, nil) }
	all := open(poolSize)
	if open(smallSize+1) != nil || open(smallSize) == nil {
		t.Error("a full pool must refuse a large grammar, and take a small one")
	}
	if all.Close(); open(poolSize-smallSize) == nil {
		t.Error("the room was not given back")
	}
}

// FuzzMatcher lets the fuzzer choose among the allowed tokens. There is always one, and they end in JSON.
func FuzzMatcher(f *testing.F) {
	f.Add(`{"enum": ["a", "ab", 1, 12, [true]]}`, []byte{0, 1, 2, 3, 4, 5})
	f.Add(`{"properties": {"a": {"maxLength": 2}, "b": {"items": {"$ref": "#"}}}, "required": ["b"]}`, []byte("some choices of tokens"))
	vocabulary := randomVocabulary(400, `{}[]"",:a1 \é`)
	f.Fuzz(func(t *testing.T, schema string, choices []byte) {
		rule, err := compile(schema, 64)
		if err != nil {
			return
		}
		m := newMatcher(rule, vocabulary, []int{stopToken}, nil)
		var text []byte
		for _, choice := range choices[:min(len(choices), 200)] {
			if errors.Is(m.Prepare(t.Context()), ErrTooComplex) {
				return
			}
			ids := allowedIDs(t, m)
			if len(ids) == 0 {
				t.Fatalf("%s allows nothing after %s", schema, text)
			}
			id := ids[int(choice)*len(ids)/256]
			text = append(text, vocabulary.tokens[id]...)
			if m.Advance(id); id == stopToken || m.Finished() {
				if !json.Valid(text) || !matches(rule, string(text)) {
					t.Fatalf("%s ends in %s", schema, text)
				}
				return
			}
		}
	})
}
