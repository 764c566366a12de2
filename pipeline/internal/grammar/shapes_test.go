package grammar

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/tokenizer"
)

func TestShapesGiveTheSameMasks(t *testing.T) {
	v, random := randomVocabulary(3000, `aaabbé東 1,"\<`), rand.New(rand.NewPCG(13, 14))
	c := &Compiler{MaxDepth: 64}
	regex, _ := c.CompileRegex(t.Context(), `[^1]{2,5}|a+1`)
	raw, _ := c.CompileArguments(t.Context(), "f", []byte(`{"properties": {"a": {"maxLength": 9}}, "required": ["a"]}`),
		&Notation{Frame: &Frame{AfterValue: "<a1", RawStrings: true}})
	for i, rule := range []*Rule{
		regex, raw, mustCompile(t, `{"items": {"minLength": 3, "maxLength": 12}}`),
		mustCompile(t, `{"pattern": "^(\\S+ )*b$", "maxLength": 14}`),
		mustCompile(t, `{"anyOf": [{"pattern": "ab", "maxLength": 7}, {"pattern": "^[^a]*$"}]}`),
	} {
		a, byShape := plainAutomaton(), 0
		for range 20 {
			text, _ := sample(a, rule, random)
			for n := range min(len(text), 20) {
				s := a.walk(a.stateOf(rule), text[:n])
				if _, ok := headsOf(a.rules[s]); ok {
					byShape++
				}
				got, want := v.mask(a, s), v.walk(v.all, a, s, Unbounded)
				slices.Sort(got.final)
				if slices.Sort(want.final); !slices.Equal(got.allowed, want.allowed) || !slices.Equal(got.final, want.final) {
					t.Fatalf("rule %d: the masks differ after %q", i, text[:n])
				}
			}
		}
		if byShape == 0 {
			t.Errorf("rule %d never takes the shapes", i)
		}
	}
}

// benchmarkTokens returns 150,000 random tokens, or those of the tokenizer.json that WICK_TEST_TOKENIZER names.
func benchmarkTokens(b *testing.B) [][]byte {
	path := os.Getenv("WICK_TEST_TOKENIZER")
	if path == "" {
		return randomTokens(150_000, strings.Repeat(" eeettaaoinshrdlucmfwypvbgkTé東1,", 6)+`"`)
	}
	data, _ := os.ReadFile(path)
	tok, err := tokenizer.Parse(data)
	if err != nil {
		b.Fatal(err)
	}
	tokens := make([][]byte, tok.Size())
	for id := range tokens {
		tokens[id] = tok.TokenBytes(id)
	}
	return tokens
}

// BenchmarkMask follows one answer in its longest tokens, with no mask known beforehand. The first request with a
// pattern also sorts the vocabulary by its alphabet.
func BenchmarkMask(b *testing.B) {
	const answer = `{"name": "the keeper of the lighthouse on the point, who has watched the ships go by for years", ` +
		`"tags": ["wind and weather", "ships that pass in the night", "oil for the lamp"], "age": 71}`
	v := NewVocabulary(benchmarkTokens(b))
	var ids []int
	for rest := answer; rest != ""; rest = rest[len(v.tokens[ids[len(ids)-1]]):] {
		longest := 0
		for id, token := range v.tokens {
			if strings.HasPrefix(rest, string(token)) && (len(token) > len(v.tokens[longest]) || longest == 0) {
				longest = id
			}
		}
		ids = append(ids, longest)
	}
	logits := make([]float32, len(v.tokens))
	for _, c := range [][2]string{
		{"free", ""}, {"maxLength", `, "maxLength": 100`}, {"pattern", `, "pattern": "^[^<>]{1,100}$"`},
		{"both", `, "pattern": "^\\w+(,? \\w+)*$", "maxLength": 100`},
	} {
		rule := mustCompile(b, `{"properties": {"name": {"type": "string"`+c[1]+`},
			"tags": {"items": {"type": "string"`+c[1]+`}}, "age": {"type": "integer", "minimum": 0}}}`)
		for _, request := range []string{"first", "later"} {
			b.Run(c[0]+"/"+request, func(b *testing.B) {
				for b.Loop() {
					if request == "first" {
						v.shapes.known = nil
					}
					m := newMatcher(rule, v, nil, nil)
					for _, id := range ids {
						prepare(b, m)
						m.Mask(logits)
						m.Advance(id)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(ids)), "µs/token")
			})
		}
	}
}
