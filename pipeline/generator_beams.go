package pipeline

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/pipeline/internal/beam"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tokenizer"
)

// Beams searches for the likeliest answer as transformers does, keeping the n best beginnings at each token; 1 turns
// it off, and the most is 64. A piece comes once they all agree on it. [Generator.Answers] gives the best, in order.
//
// A search neither samples nor follows a schema. Asking for either turns off the model's own beams, and is an error
// together with this option.
func Beams(n int) GenerateOption { return func(r *request) { r.beams.Width, r.beamsSet = n, true } }

// LengthPenalty has a search with [Beams] divide each answer's log-probability by its length to this power. The higher
// it is, the longer the answers; the default is the model's, or 1.
func LengthPenalty(power float64) GenerateOption {
	return func(r *request) { r.beams.LengthPenalty = power }
}

// EarlyStopping ends a search as soon as it has finished as many answers as it has [Beams]. Otherwise it goes on while
// a running answer scores better than one of those.
func EarlyStopping(on bool) GenerateOption {
	return func(r *request) { r.beams.Stopping = stoppingIf(on) }
}

func stoppingIf(early bool) beam.Stopping {
	if early {
		return beam.StopAtOnce
	}
	return beam.StopIfUnlikely
}

// beamConfig holds the keys of generation_config.json that describe a search.
type beamConfig struct {
	Beams         int           `json:"num_beams"`
	LengthPenalty *float64      `json:"length_penalty"`
	EarlyStopping earlyStopping `json:"early_stopping"`
}

func (c beamConfig) settings() beam.Settings {
	return beam.Settings{
		Width: max(1, c.Beams), LengthPenalty: valueOr(c.LengthPenalty, 1), Stopping: beam.Stopping(c.EarlyStopping),
	}
}

type earlyStopping beam.Stopping

func (e *earlyStopping) UnmarshalJSON(data []byte) error {
	switch text := string(data); text {
	case "true", "false", "null":
		*e = earlyStopping(stoppingIf(text == "true"))
	case `"never"`:
		*e = earlyStopping(beam.StopIfImpossible)
	default:
		return errors.New(`early_stopping must be true, false or "never"`)
	}
	return nil
}

func checkBeams(b beam.Settings) error {
	const mostPenalty = 10 // so that a length to this power stays a number
	switch {
	case b.Width < 1 || b.Width > beam.MaxWidth:
		return invalid("the number of beams must be from 1 to %d, not %d", beam.MaxWidth, b.Width)
	case !(math.Abs(b.LengthPenalty) <= mostPenalty):
		return invalid("the length penalty must be from -%d to %[1]d, not %v", mostPenalty, b.LengthPenalty)
	}
	return nil
}

// searches reports whether the n answers to each prompt come from a beam search.
func (r *request) searches(n int) (bool, error) {
	var rival string
	switch {
	case r.beams.Width == 1:
		return false, nil
	case r.sampling.Temperature > 0 && (r.temperatureSet || r.filterSet):
		rival = "a temperature above 0, top-k, top-p or min-p"
	case r.textRule != nil || r.callRule != nil || r.thoughtBudget >= 0:
		rival = "a schema, a pattern, tools or a budget for thoughts"
	case n > r.beams.Width:
		return false, invalid("%d beams cannot give %d answers; ask for more beams, or sample", r.beams.Width, n)
	}
	if rival != "" && r.beamsSet {
		return false, invalid("beam search cannot go with %s", rival)
	}
	return rival == "", nil
}

// A search feeds the streams of one prompt's answers from a beam search, on the scheduler's goroutine.
type search struct {
	*beam.Search
	tokenizer  *tokenizer.Tokenizer
	streams    []*stream
	prompt     []int
	stops      []string
	maxSeconds float64
}

// searchJob returns the job that writes all n answers to a prompt. first is the Index of the best.
func (g *Generator) searchJob(r *request, from start, first, n int, out *outbox) schedule.Job {
	s := &search{
		tokenizer: g.tokenizer, prompt: from.ids, stops: slices.Concat(r.modelStops, r.stops), maxSeconds: r.maxSeconds,
	}
	untimed := *r // It is the search that runs out of time, and its answers are then written whole.
	untimed.maxSeconds = math.Inf(1)
	for i := range n {
		s.streams = append(s.streams, g.newStream(&untimed, from, 0, first+i, out))
	}
	settings := r.beams
	settings.MaxTokens, settings.StopIDs, settings.Top, settings.Ends = from.maxTokens, r.stopIDs, r.topTokens, s.ends
	settings.Adjust = sample.New(s.streams[0].settings, from.ids).Adjust
	s.Search = beam.New(settings)
	return schedule.Job{Prompt: from.ids, Inputs: from.inputs, Started: s.started, Branch: s.branch, Ended: s.ended}
}

func (s *search) started(cached int) {
	for _, stream := range s.streams {
		stream.finish.CachedTokens = cached
	}
}

// ends reports whether time is up, or an answer's last token completes a stop text.
func (s *search) ends(answer []int) bool {
	best := s.streams[0]
	if time.Since(best.began).Seconds() > s.maxSeconds {
		return true
	}
	return slices.ContainsFunc(s.stops, func(stop string) bool {
		tail := answer[max(0, len(answer)-len(stop)):] // A token of text has at least a byte.
		if slices.Contains(best.request.modelStops, stop) {
			tail = slices.Concat(s.prompt[max(0, len(s.prompt)+len(tail)-len(stop)):], tail)
		}
		count := func(ids []int) int {
			return strings.Count(s.tokenizer.Decode(ids, tokenizer.Continuation(), tokenizer.SkipSpecialTokens()), stop)
		}
		return count(tail) > count(tail[:len(tail)-1])
	})
}

func (s *search) branch(logits [][]float32) ([]schedule.Branch, error) {
	for _, stream := range s.streams {
		stream.finish.FirstToken = cmp.Or(stream.finish.FirstToken, time.Since(stream.began))
	}
	next, err := s.Branch(logits)
	switch {
	case err != nil:
		return nil, err
	case len(next) > 0:
		if len(s.streams) == 1 {
			s.streams[0].catchUp(s.Settled())
		}
		return next, nil
	case len(s.Finished()) < len(s.streams):
		return nil, invalid("only %d answers are possible, not %d", len(s.Finished()), len(s.streams))
	}
	for i, stream := range s.streams {
		answer := s.Finished()[i]
		stream.cut = len(answer.IDs)
		stream.catchUp(answer)
	}
	return nil, nil
}

// catchUp adds those tokens of an answer that the stream does not have yet.
func (s *stream) catchUp(answer beam.Answer) {
	for _, step := range answer.Steps(s.finish.AnswerTokens) {
		piece := Piece{Token: Token{ID: step.ID}}
		if s.request.logProbs {
			piece.Token.LogProb = float64(step.Value)
		}
		for _, other := range step.Top {
			piece.Top = append(piece.Top, Token{other.ID, float64(other.Value)})
		}
		if s.finish.Reason != "" || s.add(piece) {
			return
		}
	}
}

func (s *search) ended(err error) {
	for _, stream := range s.streams {
		stream.ended(err)
	}
}
