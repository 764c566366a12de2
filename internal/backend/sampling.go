package backend

// A Sampler is a back end that chooses tokens, so that logits need not leave it.
type Sampler interface {
	// Sample makes a choice for each row of the logits, contiguous F32 [rows, vocabulary], by that row's draw. It waits
	// for the result.
	Sample(choices []Choice, logits View, draws []Draw)
}

// SampleTensor calls Sample for a *tensor.Tensor on such a back end. Package tensor sets it, and so need not export it.
var SampleTensor func(choices []Choice, logits any, draws []Draw)

// A Draw says how to choose a token, as sample.Settings does. The zero Draw skips its row.
type Draw struct {
	Wanted bool

	Bias   []Scored  // of distinct tokens
	Seen   []Counted // the distinct tokens that the penalties apply to
	Banned []int     // distinct tokens; those outside the vocabulary have no effect

	RepetitionPenalty, FrequencyPenalty, PresencePenalty float64

	Temperature float64 // 0 takes the first of the largest logits
	TopK        int
	TopP, MinP  float64
	// Point, from 0 to below 1, is where the token lies in the sum of the probabilities. They are added in the order of
	// the ids, or from the likeliest down if TopK is in effect and at most SortedTop.
	Point float64

	LogProbs bool // whether the Choice is to have any
	Top      int  // at most MostTop
}

const (
	// SortedTop is the largest top-k that keeps exactly k tokens. A larger one keeps all that tie with the last.
	SortedTop = 1024
	// MostTop is the number of likeliest tokens that a Choice has room for.
	MostTop = 20
)

// Scored is a token and a number.
type Scored struct {
	ID    int32
	Value float32
}

// Counted is a token and how often the answer has it.
type Counted struct{ ID, Count int32 }

// A Choice is the result of a Draw. Its values are log-probabilities, of the logits as they were given.
type Choice struct {
	Scored
	Top [MostTop]Scored // likeliest first; NoToken once only impossible tokens are left
}

// The ids that stand for no token.
const (
	NoToken   = -1 // every token is ruled out
	NotFinite = -2 // the logits hold NaN, +Inf or nothing but -Inf
)
