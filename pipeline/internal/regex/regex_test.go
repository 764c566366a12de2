package regex

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dlclark/regexp2/v2"
)

func compile(t *testing.T, source string, negated bool) (*Automaton, error) {
	budget := &Budget{Context: t.Context()}
	e, err := Parse(source, budget)
	if err != nil {
		return nil, err
	} else if negated {
		return Compile(nil, []*Expression{e}, 0, budget)
	}
	return Compile([]*Expression{e}, nil, 0, budget)
}

func randomExpression(random *rand.Rand, depth int) string {
	pick := func(options string) string {
		words := strings.Fields(options)
		return words[random.IntN(len(words))]
	}
	var text strings.Builder
	for range 1 + random.IntN(3) {
		switch n := random.IntN(10); {
		case n == 0:
			text.WriteString(pick(`^ $ \b \B`))
			continue
		case n == 1 && depth > 0:
			text.WriteString(pick("(?= (?!") + randomExpression(random, depth-1) + ")")
			continue
		case n < 5 && depth > 0:
			text.WriteString("(" + randomExpression(random, depth-1) + "|" + randomExpression(random, depth-1) + ")")
		default:
			text.WriteString(pick(`a b - . \d \W [ab] [^a] [1-] [^\w] \x61`))
		}
		if random.IntN(2) == 0 {
			text.WriteString(pick("* + ? *? {2} {1,2} {2,}"))
		}
	}
	return text.String()
}

func TestAgreesWithABacktrackingEngine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 800 {
		source, negated := randomExpression(random, 2), i%4 == 0
		a, err := compile(t, source, negated)
		if errors.Is(err, ErrTooLarge) {
			continue
		} else if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		reference := regexp2.MustCompile(source, regexp2.ECMAScript)
		for range 30 {
			text := make([]byte, random.IntN(7))
			for i := range text {
				text[i] = "aab1-"[random.IntN(5)]
			}
			if want, _ := reference.MatchString(string(text)); a.Matches(string(text)) != (want != negated) {
				t.Fatalf("%s on %q: want %v", source, text, want)
			}
		}
	}
}

func TestCharacters(t *testing.T) {
	for _, c := range []struct{ source, yes, no string }{
		{`^\p{Lu}\P{L}\p{Script=Greek}\p{Letter}$`, "É1α東", "é1α東"},
		{`^\ud83d\ude42\u{1F642}\u00e9[\t\-\]]$`, "🙂🙂é]", "🙂🙂é["},
		{`^a(?i)b[^c](?<name>d)$`, "aBxD", "aBCD"},
		{`^(?i:a)b(?s:.)[^]$`, "Ab\n\n", "AB\n\n"},
		{`^a{b}]$`, "a{b}]", "ab"},
		// Where dialects differ, none of these counts as a match.
		{`^\d$`, "1", "١"},
		{`^\D$`, "é", "١"},
		{`^[^\s]$`, "é", "\u00a0"},
		{`^(?!\w)`, "-", "é"},
		{`^.$`, "é", "\r"},
	} {
		if a, err := compile(t, c.source, false); err != nil || !a.Matches(c.yes) || a.Matches(c.no) {
			t.Errorf("%s must match %q and not %q: %v", c.source, c.yes, c.no, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for source, want := range map[string]string{
		`(a`: "not closed", `a)`: "closes nothing", `[a`: "not closed", `a\`: "backslash", `*`: "repeats nothing",
		`a++`: "repeats nothing", `a{,2}`: "least count", `a{2,1}`: "out of order", `[b-a]`: "out of order",
		`(a)\1`: "backreferences", `(?<=a)b`: "lookbehind", `(?m)a`: "the flags are", `\p{Nothing}`: "Nothing",
		`\q`: `\q`, `[[:alpha:]]`: "[:alpha:]", `\u{FFFFFF}`: "no character", "\xff": "UTF-8",

		strings.Repeat("(", 200):                          "limit of 100",
		strings.Repeat("a", maxBytes+1):                   "limit of 65536",
		`^.{30000}$`:                                      "limit of 20000 states",
		`[ab]*a[ab]{30}$`:                                 "too complex",
		`((a{1000}){1000}){1000}`:                         "too complex",
		`(){99999999999999999999}`:                        "too complex",
		`(?:(?=a)|(?=b)|(?!c)){60}`:                       "too complex",
		`(?:a?){5000}$`:                                   "too complex",
		"(?i)" + strings.Repeat(`\p{L}`, 10_000):          "too complex",
		`^(?=(.{97})*$)(?=(.{101})*$)(?=(.{103})*$)`:      "too complex",
		"^" + strings.Repeat("(?=.*a.{9}b)", 50) + ".*c$": "too complex",
	} {
		if _, err := compile(t, source, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want an error with %s", source, err, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`^(?!\.)([a-z\d]+\.?){1,3}\b$`, "a.b")
	f.Fuzz(func(t *testing.T, source, text string) {
		a, err := compile(t, source, false)
		b, negatedErr := compile(t, source, true)
		if err == nil && negatedErr == nil && a.Matches(text) && b.Matches(text) {
			t.Errorf("%q both matches %q and does not", source, text)
		}
	})
}
