package generate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/server/internal/api"
)

func TestAResponseTooLargeToHoldIsRefused(t *testing.T) {
	var size Size
	var answer whole
	piece := pipeline.Piece{Text: "a", Top: make([]pipeline.Token, MaxTopLogProbs)}
	for range 100_000 {
		if err := size.Add(answer.add(piece, true)); err != nil {
			if api.Describe(err).Status != 400 || len(answer.pieces) < 32<<10 {
				t.Errorf("after %d tokens: %v", len(answer.pieces), err)
			}
			return
		}
	}
	t.Error("the response grows without limit")
}

// A sketch writes each block as its kind and name, and its additions in brackets.
type sketch struct{ strings.Builder }

func (s *sketch) print(args ...any) error                      { _, err := fmt.Fprint(s, args...); return err }
func (s *sketch) Start() error                                 { return s.print("^") }
func (s *sketch) Begin(b *Block) error                         { return s.print(int(b.Kind), b.Name, "[") }
func (s *sketch) Add(_ *Block, text string, _ []LogProb) error { return s.print(text, ";") }
func (s *sketch) End(b *Block) error                           { return s.print(b.Cut, "] ") }

func TestPiecesAreCutIntoBlocks(t *testing.T) {
	type calls = []pipeline.ToolCallDelta
	var got sketch
	c := cutter{writer: &got, logProbs: func(...pipeline.Piece) []LogProb { return nil }}
	_, err := c.cut(func(yield func(pipeline.Piece, error) bool) {
		for _, piece := range []pipeline.Piece{
			{}, {Reasoning: "a"}, {Reasoning: "b", Text: "c"},
			{Text: "d", ToolCalls: calls{{Name: "f", Arguments: "{"}}},
			{Text: "e", ToolCalls: calls{{Arguments: "}"}, {Index: 1, Name: "g"}}},
			{ToolCalls: calls{{Index: 1, Arguments: "{"}}, Finish: &pipeline.Finish{Reason: pipeline.FinishLength}},
		} {
			yield(piece, nil)
		}
	})
	if want := "^0[a;b;false] 1[c;d;false] 2f[{;};false] 1[e;false] 2g[{;true] "; err != nil || got.String() != want {
		t.Errorf("got %q and %v, want %q", got.String(), err, want)
	}
}
