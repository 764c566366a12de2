package speech

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/pipeline/internal/schedule"
	"github.com/wick/wick/tensor"
)

// A window is the decoder's state over one stretch of a recording.
type window struct {
	*recording
	features []float32
	held     int  // how many of its samples are sound; the rest is padding
	last     bool // the recording ends in it

	memory   *tensor.Tensor // the encoder's output
	cache    *nn.Cache
	detected detection
}

// run encodes the window and decodes it at each temperature in turn. It returns the first attempt that is accepted,
// or else the best.
func (w *window) run(ctx context.Context) (best *attempt, err error) {
	w.cache = nn.NewCache(w.KVDType)
	defer w.cache.Reset()
	failure := tensor.Try(func() {
		// The memory is outside every scope, because the scheduler's steps have their own.
		w.memory = w.Model.Encode(tensor.FromSlice(w.Device, w.features, w.info.MelBins, w.info.Frames))
		if w.detected, err = w.detectLanguage(ctx); err == nil {
			best, err = w.decodeWithFallback(ctx)
		}
		if err == nil && w.request.Words {
			w.timeWords(best)
		}
	})
	return best, errors.Join(failure, err)
}

func (w *window) decodeWithFallback(ctx context.Context) (best *attempt, err error) {
	for _, temperature := range w.request.Temperatures {
		a := &attempt{language: w.language.update(w.detected).code, temperature: temperature}
		// Once one loop is in hand, another would fill the context only to be thrown away.
		if err := w.decode(ctx, a, best != nil && best.verdict == looping); err != nil {
			return nil, err
		}
		if best == nil && w.holdsNoSpeech(a) {
			a.verdict, a.done = speechless, w.held
			if !w.last && w.detected.prob < minLanguageProb {
				a.done -= w.held / 6 // heard again, since the tones or music may have outweighed the first words
			}
			return a, nil
		}
		a.spans, a.done = w.split(a.tokens, w.features, w.held, w.last)
		if a.verdict = w.judge(a); a.verdict == accepted {
			return a, nil
		}
		if best == nil || a.beats(best) {
			best = a
		}
	}
	return best, nil
}

// prompt returns what the decoder reads first, and how many tokens at its end state the task.
func (w *window) prompt(language string) (prompt []int, taskLength int) {
	task := []int{w.start}
	if id, multilingual := w.languages[language]; multilingual && w.request.Translate {
		task = append(task, id, w.translate)
	} else if multilingual {
		task = append(task, id, w.transcribe)
	}
	if before := w.textBefore(); len(before) > 0 {
		return slices.Concat([]int{w.previous}, before, task), len(task)
	}
	return task, len(task)
}

// decode completes an attempt whose language and temperature are set.
func (w *window) decode(ctx context.Context, a *attempt, stopIfStuck bool) error {
	prompt, taskLength := w.prompt(a.language)
	rules, timestamps := &w.Rules, &timestampRules{Recognizer: w.Recognizer}
	sampler := sample.New(sample.Settings{
		Rules: rules.Rules, StopIDs: w.ends, MaxTokens: w.maxTokens(len(prompt)), Constraint: timestamps,
		RepetitionPenalty: cmp.Or(rules.RepetitionPenalty, 1),
		TopK:              rules.TopK, TopP: cmp.Or(rules.TopP, 1), MinP: rules.MinP,
		// The seed is fixed, so that a recording always gives the same transcript.
		Temperature: a.temperature, Seed: math.Float64bits(a.temperature),
	}, prompt)
	var began time.Time
	rows := 0 // of logits so far; the first follows the task's first token
	next := func(logits []float32) (id int, done bool, err error) {
		if rows++; rows == 1 {
			a.noSpeech, began = probability(logits, w.noSpeech), time.Now()
		}
		if rows < taskLength {
			return 0, false, nil
		}
		if id, err = sampler.Next(logits); err != nil {
			return 0, false, err
		}
		logProb := float64(timestamps.masked[id]) - logSumExp(timestamps.masked)
		a.logProbs = append(a.logProbs, logProb)
		a.logProb += (logProb - a.logProb) / float64(len(a.tokens)+1)
		if slices.Contains(w.ends, id) {
			return id, true, nil
		}
		a.tokens = append(a.tokens, id)
		stuck := stopIfStuck && len(a.tokens)%64 == 0 && w.isStuck(a.tokens)
		late := rules.MaxTime > 0 && time.Since(began) > rules.MaxTime
		a.cut = stuck || late || len(a.tokens) >= sampler.MaxTokens || w.holdsStopString(a.tokens)
		return id, a.cut, nil
	}
	if err := w.complete(ctx, schedule.Job{Prompt: prompt, ScoreLast: taskLength, Next: next}); err != nil {
		return err
	}
	a.compression = compression([]byte(w.text(a.tokens)))
	return nil
}

func (r *Recognizer) holdsStopString(tokens []int) bool {
	written := func(stop string) bool { return strings.Contains(r.text(tokens), stop) }
	return slices.ContainsFunc(r.Rules.StopStrings, written)
}

// text leaves out timestamps and other special tokens.
func (r *Recognizer) text(tokens []int) string {
	return r.Tokenizer.Decode(slices.DeleteFunc(slices.Clone(tokens), func(id int) bool { return id >= r.end }))
}
