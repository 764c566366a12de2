package grammar

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestAvoiding(t *testing.T) {
	a, random := plainAutomaton(), rand.New(rand.NewPCG(5, 6))
	start := a.stateOf(Avoiding("<ab>"))
	for range 3000 {
		text := make([]byte, random.IntN(200))
		for i := range text {
			text[i] = "<<ab>x"[random.IntN(6)]
		}
		end := a.walk(start, text)
		if got := end != dead && a.rules[end].nullable; got == strings.Contains(string(text), "<ab>") {
			t.Fatalf("%s: got %v", text, got)
		}
	}
	if len(a.rules) > 20 {
		t.Errorf("free text takes %d states, so its masks would seldom be reused", len(a.rules))
	}
}
