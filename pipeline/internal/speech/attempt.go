package speech

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/pipeline/internal/beam"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
)

// A writing is an attempt in progress. Its methods run on the scheduler's goroutine.
type writing struct {
	*attempt
	window     *window
	sampler    *sample.Sampler
	timestamps *timestampRules
	taskLength int
	rows       int // of logits so far; the first follows the task's first token
	began      time.Time
}

// decodeJob returns the job that completes an attempt whose language and temperature are set.
func (w *window) decodeJob(a *attempt) schedule.Job {
	prompt, taskLength := w.prompt(a.language)
	rules, timestamps := w.Rules, &timestampRules{Recognizer: w.Recognizer, written: slices.Clip(w.prefix)}
	if len(w.prefix) > 0 { // The answer has begun, and may end at once.
		prompt, taskLength, rules.BeginSuppress = slices.Concat(prompt, w.prefix), 1, nil
	}
	sampler := sample.New(sample.Settings{
		Rules: rules.Rules, StopIDs: w.ends, MaxTokens: w.maxTokens(len(prompt)), Constraint: timestamps,
		RepetitionPenalty: cmp.Or(rules.RepetitionPenalty, 1),
		TopK:              rules.TopK, TopP: cmp.Or(rules.TopP, 1), MinP: rules.MinP,
		// The seed is fixed, so that a recording always gives the same transcript.
		Temperature: a.temperature, Seed: math.Float64bits(a.temperature),
	}, prompt)
	d := &writing{attempt: a, window: w, sampler: sampler, timestamps: timestamps, taskLength: taskLength}
	job := schedule.Job{Prompt: prompt, ScoreLast: taskLength, Next: d.next}
	if width := cmp.Or(w.request.Beams, rules.Search.Width); width > 1 && a.temperature == 0 {
		job.Branch = d.search(width)
	}
	return job
}

func (d *writing) next(logits []float32) (id int, done bool, err error) {
	if d.countRow(logits); d.rows < d.taskLength {
		return 0, false, nil
	}
	if id, err = d.sampler.Next(logits); err != nil {
		return 0, false, err
	}
	if ended := d.add(id, sample.LogProb(d.timestamps.masked, id)); ended {
		return id, true, nil
	}
	// Once one loop is in hand, another would fill the context only to be thrown away.
	best := d.window.best
	stuck := best != nil && best.verdict == looping && len(d.tokens)%64 == 0 && d.window.isStuck(d.tokens)
	d.cut = stuck || len(d.tokens) >= d.sampler.MaxTokens || d.mustStop(d.tokens)
	return id, d.cut, nil
}

// search returns the Branch function of a beam search.
func (d *writing) search(width int) func([][]float32) ([]schedule.Branch, error) {
	settings := d.window.Rules.Search
	settings.Width, settings.MaxTokens, settings.StopIDs = width, d.sampler.MaxTokens, d.sampler.StopIDs
	settings.Ends, settings.StepsAdjusted = d.mustStop, true
	settings.Adjust = func(answer []int, logProbs []float32) {
		d.timestamps.written = answer
		d.sampler.Adjust(answer, logProbs)
	}
	search := beam.New(settings)
	return func(logits [][]float32) ([]schedule.Branch, error) {
		d.countRow(logits[0])
		next, err := search.Branch(logits)
		if err == nil && len(next) == 0 {
			for _, step := range search.Finished()[0].Steps(0) {
				d.cut = !d.add(step.ID, float64(step.Value))
			}
		}
		return next, err
	}
}

func (d *writing) countRow(logits []float32) {
	if d.rows++; d.rows == 1 {
		d.noSpeech, d.began = probability(logits, d.window.noSpeech), time.Now()
	}
}

// add notes a token, and reports whether it is an end token.
func (d *writing) add(id int, logProb float64) (ended bool) {
	d.logProbs = append(d.logProbs, logProb)
	d.logProb += (logProb - d.logProb) / float64(len(d.logProbs))
	if ended = slices.Contains(d.window.ends, id); !ended {
		d.tokens = append(d.tokens, id)
	}
	return ended
}

func (d *writing) mustStop(tokens []int) bool {
	limit := d.window.Rules.MaxTime
	return limit > 0 && time.Since(d.began) > limit || d.window.holdsStopString(tokens)
}

func (r *Recognizer) holdsStopString(tokens []int) bool {
	written := func(stop string) bool { return strings.Contains(r.text(tokens), stop) }
	return slices.ContainsFunc(r.Rules.StopStrings, written)
}
