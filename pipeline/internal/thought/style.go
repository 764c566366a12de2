// Package thought tells a reasoning model's thoughts from its answer.
package thought

import (
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/grammar"
)

// A Style is a way to mark thoughts.
type Style struct {
	Open, Close string

	sign   string   // what a chat template in this style mentions
	pad    string   // what the model writes before Close
	resume string   // what it writes after Close, if the turn goes on
	header string   // what it writes before any answer but a tool call
	silent []string // tags around the answer, which are no part of it
	recurs bool     // thoughts may open anywhere, and not just at the start
	levels []string // of effort, if the template does not spell them out
}

// Think is the commonest style. Some models write it although their templates never mention it.
var Think = &Style{sign: "think>", Open: "<think>", Close: "</think>", pad: "\n"}

// styles are tried in order.
var styles = []*Style{
	{ // gpt-oss
		sign: "<|channel|>", Open: "<|channel|>analysis<|message|>", Close: "<|end|>",
		resume: "<|start|>assistant", header: "<|channel|>final<|message|>", recurs: true,
		silent: []string{
			"<|end|>", "<|start|>assistant", "<|channel|>final<|message|>", "<|channel|>commentary<|message|>",
			"<|channel|>final <|constrain|>json<|message|>", "<|channel|>final <|constrain|>JSON<|message|>",
		},
		levels: []string{"low", "medium", "high"},
	},
	{ // Gemma 4
		sign: "<|channel>", Open: "<|channel>thought", Close: "<channel|>", pad: "\n", recurs: true,
		silent: []string{"<channel|>"},
	},
	{sign: "[THINK]", Open: "[THINK]", Close: "[/THINK]"}, // Mistral
	{ // Granite 3.3
		sign: "<response></response>", Open: "<think>", Close: "</think>", silent: []string{"<response>", "</response>"},
	},
	Think,
}

// Detect returns the style that a chat template mentions, or nil.
func Detect(template string) *Style {
	if i := slices.IndexFunc(styles, func(s *Style) bool { return strings.Contains(template, s.sign) }); i >= 0 {
		return styles[i]
	}
	return nil
}

// Tags returns the texts that the style is made of.
func (s *Style) Tags() []string { return append([]string{s.Open, s.Close}, s.silent...) }

// A Phase is how far a turn has come.
type Phase int

// The phases, in order.
const (
	Before    Phase = iota // thoughts may open
	Thinking               // they are open
	After                  // they are closed, and the answer has not begun
	Answering              // it has
)

// PhaseAfter returns the phase in which a prompt leaves the model. The prompt ends with begun, if the model is to
// continue a message, and answer is the part of that which follows any thoughts.
func (s *Style) PhaseAfter(prompt, begun string) (phase Phase, answer string) {
	lead := strings.TrimRight(strings.TrimSuffix(prompt, begun), whiteSpace)
	switch {
	case strings.HasSuffix(lead, s.Open) && strings.TrimSpace(begun) == "":
		return Thinking, ""
	case strings.HasSuffix(lead, s.header) && s.header != "":
		phase = Answering
	case strings.HasSuffix(lead, s.Close):
		phase = After
	}
	if rest, opens := strings.CutPrefix(strings.TrimLeft(begun, whiteSpace), s.Open); opens {
		_, begun, opens = strings.Cut(rest, s.Close)
		if !opens {
			return Thinking, ""
		}
		phase, begun = After, strings.TrimLeft(begun, whiteSpace)
	}
	if begun != "" {
		return Answering, begun
	}
	return phase, ""
}

// Opening returns the text that opens thoughts.
func (s *Style) Opening() string { return s.Open + s.pad }

// Ending returns the text that cuts open thoughts short. Unless a call may follow, it leads on to the answer.
func (s *Style) Ending(mayCall bool) string {
	if mayCall {
		return s.pad + s.Close + s.resume
	}
	return s.pad + s.Close + s.resume + s.header
}

// Skip returns what to add to a prompt in the given phase, for a model that is not to think, and the phase after it.
func (s *Style) Skip(from Phase) (string, Phase) {
	switch {
	case from == Thinking:
		return s.Ending(true) + s.pad + s.pad, After
	case from == Before && s.header != "": // Its template has no way to turn thinking off.
		return s.Open + s.Ending(true), After
	}
	return "", from
}

// Rule returns the grammar for the rest of a turn that ends in a text or in calls, either of which may be nil.
// If tight is set, no white space comes between the thoughts and that.
func (s *Style) Rule(from Phase, text, calls *grammar.Rule, tight bool) *grammar.Rule {
	if from == Answering {
		return grammar.Choice(text, calls)
	}
	answer := grammar.Choice(grammar.Sequence(grammar.Text(s.header), text), calls)
	if from == After {
		return answer
	}
	const longestGap = 2
	gap := grammar.Repeat(grammar.OneOf(whiteSpace), 0, longestGap)
	if tight || s.header != "" {
		gap = grammar.Text("")
	}
	thoughts := grammar.Sequence(grammar.Avoiding(s.Close), grammar.Text(s.Close+s.resume), gap, answer)
	if from == Thinking {
		return thoughts
	}
	return grammar.Choice(answer, grammar.Sequence(grammar.Text(s.Open), thoughts))
}
