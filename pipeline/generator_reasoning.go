package pipeline

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/thought"
)

// SplitReasoning sets whether a model's thoughts go to the Reasoning of the pieces, without their tags. [Stop] texts
// then apply to the answer alone. By default the thoughts are part of the Text, and a model whose answer must keep to
// a schema or be a call thinks only if it is given a [ReasoningEffort] or a [ReasoningBudget].
func SplitReasoning(on bool) GenerateOption { return func(r *request) { r.splitThoughts = on } }

// ReasoningEffort says how much the model should think: "none", "minimal", "low", "medium", "high", "xhigh" or "max".
// A model that has levels takes the nearest; for the others, all but "none" turn thinking on. The empty text leaves
// the model's default.
func ReasoningEffort(effort string) GenerateOption { return func(r *request) { r.effort = effort } }

// ReasoningBudget turns thinking on, and closes the thoughts after so many tokens, so that the answer follows. With 0
// the model does not think, and a negative number, the default, is no limit.
func ReasoningBudget(tokens int) GenerateOption { return func(r *request) { r.thoughtBudget = tokens } }

// Reasons reports whether the model's chat template has a place for thoughts, or its vocabulary a token to open them.
func (g *Generator) Reasons() bool {
	_, hasToken := g.tokenizer.ID(thought.Think.Open)
	return hasToken || g.mentionedStyle() != nil
}

func (g *Generator) detectStyle() *thought.Style {
	if g.templateErr != nil {
		return nil
	}
	return thought.Detect(g.template.Source())
}

func (g *Generator) thoughtStyle() *thought.Style {
	if style := g.mentionedStyle(); style != nil {
		return style
	}
	return thought.Think
}

// reasoningSettings are the part of a request that concerns thoughts.
type reasoningSettings struct {
	splitThoughts bool
	effort        string
	thoughtBudget int // or negative
}

// settle checks the settings, and makes the effort and the budget agree on whether the model thinks.
func (s *reasoningSettings) settle() error {
	if s.effort != "" && !slices.Contains(thought.Efforts, s.effort) {
		return invalid("the reasoning effort must be one of %s, not %q", strings.Join(thought.Efforts, ", "), s.effort)
	}
	if s.effort == "none" || s.thoughtBudget == 0 {
		s.effort, s.thoughtBudget = "none", 0
	}
	return nil
}

func (s *reasoningSettings) steered() bool { return s.effort != "" || s.thoughtBudget >= 0 }

// mayThink is false for a caller who expects the text to be nothing but a value, as well as for one who says so.
func (r *request) mayThink() bool {
	return r.thoughtBudget != 0 && (!r.bound() || r.splitThoughts || r.steered())
}

// templateVariables adds those that steer the thoughts to the request's own, which outrank them.
func (g *Generator) templateVariables(r *request, mustThink bool) map[string]any {
	if !r.steered() && !mustThink {
		return r.chat.Variables
	}
	variables := g.thoughtStyle().Variables(g.template.Source(), r.effort)
	maps.Copy(variables, r.chat.Variables)
	return variables
}

// A thoughtLimit is the constraint that ends thoughts which have used up their budget.
type thoughtLimit struct {
	inner    sample.Constraint // or nil
	splitter *thought.Splitter
	budget   int
	ending   []int
	due      []int // the rest of the ending, once it has begun
}

func (l *thoughtLimit) Mask(logits []float32) {
	if len(l.due) == 0 && l.splitter.Phase == thought.Thinking && l.splitter.Spent >= l.budget {
		l.due = l.ending
	}
	if len(l.due) > 0 {
		for id := range logits {
			logits[id] = float32(math.Inf(-1))
		}
		logits[l.due[0]] = 0
	} else if l.inner != nil {
		l.inner.Mask(logits)
	}
}

func (l *thoughtLimit) Advance(id int) {
	if len(l.due) > 0 {
		l.due = l.due[1:]
	}
	if l.inner != nil {
		l.inner.Advance(id)
	}
}
