package grammar

import (
	"errors"
	"math/rand/v2"
	"testing"
)

const stopToken = 0

// randomVocabulary has a stop token, every byte, and random runs of the alphabet, some of them twice.
func randomVocabulary(size int, alphabet string) *Vocabulary {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := [][]byte{stopToken: nil}
	for b := range 256 {
		tokens = append(tokens, []byte{byte(b)})
	}
	for len(tokens) < size {
		token := make([]byte, 1+random.IntN(9))
		for i := range token {
			token[i] = alphabet[random.IntN(len(alphabet))]
		}
		tokens = append(tokens, token)
	}
	return NewVocabulary(tokens)
}

// allowedIDs returns the tokens that a matcher's mask leaves.
func allowedIDs(t *testing.T, m *Matcher) (ids []int) {
	logits := make([]float32, len(m.vocabulary.tokens))
	if err := m.Mask(logits); err != nil {
		t.Fatal(err)
	}
	for id, logit := range logits {
		if logit == 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func TestMaskEqualsTryingEachToken(t *testing.T) {
	rule := mustCompile(t, `{"anyOf": [{"type": "number"}, {"items": {"$ref": "#"}}, {"additionalProperties": {"maxLength": 9}}]}`)
	vocabulary, random, plain := randomVocabulary(1003, `{}[]"",:a1 \é`), rand.New(rand.NewPCG(3, 4)), newAutomaton()
	for range 30 {
		m, at := NewMatcher(rule, vocabulary, []int{stopToken}, nil), plain.stateOf(rule)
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
			at = plain.walk(at, vocabulary.tokens[id])
		}
	}
}

func TestLongAnswersKeepLittle(t *testing.T) {
	const length = 3000
	m := NewMatcher(stringOf(length, length), randomVocabulary(300, "a"), nil, nil)
	m.Advance(1 + '"')
	for range length {
		allowedIDs(t, m)
		if m.Advance(1 + 'a'); len(m.masks) > maxMasks || m.automaton.work() > maxWork/2 {
			t.Fatalf("it holds %d masks and %d states", len(m.masks), len(m.automaton.rules))
		}
	}
	if ids := allowedIDs(t, m); len(ids) != 1 || ids[0] != 1+'"' {
		t.Errorf("after the last character, %v are allowed", ids)
	}
}

func TestStopTokensAndMarkers(t *testing.T) {
	const marker, stop = 0, 1 + 'b' // a stop token that is also text
	m := NewMatcher(Sequence(Text("<m>"), Repeat(OneOf("b"), 1, 2)), randomVocabulary(257, ""), []int{stop, 9999}, map[int]string{marker: "<m>"})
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
	for schema, want := range map[string]error{
		`{"enum": [` + joined(5000, `"p%d"`) + `]}`:               nil,
		`{"properties": {` + joined(2000, `"p%d": {}`) + `}}`:     nil,
		`{"anyOf": [` + joined(5000, `{"maxLength": 1%d}`) + `]}`: ErrTooComplex,
	} {
		m := NewMatcher(mustCompile(t, schema), vocabulary, nil, nil)
		if err := m.Mask(make([]float32, 5000)); !errors.Is(err, want) {
			t.Errorf("%.40s: got %v, want %v", schema, err, want)
		}
	}
}

// BenchmarkMask follows one answer, a byte at a time, with a vocabulary of Qwen's size and no mask known beforehand.
func BenchmarkMask(b *testing.B) {
	const answer = `{"name": "The keeper of the lighthouse on the point", "tags": ["wind", "ships", "oil"], "age": 71}`
	vocabulary := randomVocabulary(150_000, ` eeettaaoinshrdlucmfwypvbgké東"1,`)
	logits := make([]float32, len(vocabulary.tokens))
	for name, limit := range map[string]string{"free": "", "maxLength": `, "maxLength": 100`} {
		rule := mustCompile(b, `{"properties": {"name": {"type": "string"`+limit+`},
			"tags": {"items": {"type": "string"`+limit+`}}, "age": {"type": "integer"}}}`)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				m := NewMatcher(rule, vocabulary, nil, nil)
				for _, c := range []byte(answer) {
					if err := m.Mask(logits); err != nil {
						b.Fatal(err)
					}
					m.Advance(1 + int(c))
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(answer)), "µs/token")
		})
	}
}
