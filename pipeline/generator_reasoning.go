package pipeline

// SplitReasoning sets whether a model's thoughts go to the Reasoning of the pieces, without their tags. By default
// they are part of the Text.
func SplitReasoning(on bool) GenerateOption { return func(r *request) { r.splitThoughts = on } }

// ReasoningEffort says how much the model should think: "none", "minimal", "low", "medium", "high", "xhigh" or "max".
// A model that has levels takes the nearest; for the others, all but "none" turn thinking on. The empty text leaves
// the model's default.
func ReasoningEffort(effort string) GenerateOption { return func(r *request) { r.effort = effort } }

// ReasoningBudget closes the thoughts after so many tokens, so that the answer follows. With 0 the model does not
// think, and a negative number, the default, is no limit.
func ReasoningBudget(tokens int) GenerateOption { return func(r *request) { r.thoughtBudget = tokens } }

// Reasons reports whether the model's chat template has a place for thoughts.
func (g *Generator) Reasons() bool { return false }

// reasoningSettings are the part of a request that concerns thoughts.
type reasoningSettings struct {
	splitThoughts bool
	effort        string
	thoughtBudget int // or negative
}
