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
	"github.com/wick/wick/tensor"
)

// A window is the decoder's state over one stretch of a recording.
type window struct {
	*recording
	features []float32
	held     int  // how many of its samples are sound; the rest is padding
	last     bool // the recording ends in it

	source   *tensor.Tensor
	cache    *nn.Cache
	logits   []float32
	detected detection
}

// run encodes the window and decodes it at each temperature in turn. It returns the first attempt that is accepted,
// or else the best.
func (w *window) run(ctx context.Context) (best *attempt, err error) {
	w.cache = nn.NewCache(w.KVDType)
	defer w.cache.Reset()
	failure := tensor.Try(func() {
		tensor.Within(w.Device, func(scope tensor.Place) {
			w.source = w.Model.Encode(tensor.FromSlice(scope, w.features, w.info.MelBins, w.info.Frames))
			w.detected = w.detectLanguage()
			best, err = w.decodeWithFallback(ctx)
		})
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

// forward feeds ids to the decoder, and returns the logits after each of the last few.
func (w *window) forward(ids []int, outputs int) []float32 {
	tensor.Within(w.source, func(scope tensor.Place) {
		sequence := nn.Sequence{Tokens: len(ids), SkipOutputs: len(ids) - outputs, Cache: w.cache, Memory: w.source}
		logits := w.Model.Forward(tensor.FromSlice(scope, ids), nn.NewStep(scope, sequence))
		w.logits = tensor.AppendTo(w.logits[:0], logits.Reshape(outputs, w.info.VocabSize))
	})
	return w.logits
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
	w.cache.Truncate(0) // it keeps the sound's keys and values
	logits, size := w.forward(prompt, taskLength), w.info.VocabSize
	a.noSpeech = probability(logits[:size], w.noSpeech)
	logits = logits[len(logits)-size:]

	rules, timestamps, began := &w.Rules, &timestampRules{Recognizer: w.Recognizer}, time.Now()
	sampler := sample.New(sample.Settings{
		Rules: rules.Rules, StopIDs: w.ends, MaxTokens: w.maxTokens(len(prompt)), Constraint: timestamps,
		RepetitionPenalty: cmp.Or(rules.RepetitionPenalty, 1),
		TopK:              rules.TopK, TopP: cmp.Or(rules.TopP, 1), MinP: rules.MinP,
		// The seed is fixed, so that a recording always gives the same transcript.
		Temperature: a.temperature, Seed: math.Float64bits(a.temperature),
	}, prompt)
	for count := 1.0; ; count++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		id, err := sampler.Next(logits)
		if err != nil {
			return err
		}
		a.logProb += (float64(timestamps.masked[id]) - logSumExp(timestamps.masked) - a.logProb) / count
		if slices.Contains(w.ends, id) {
			break
		}
		a.tokens = append(a.tokens, id)
		stuck := stopIfStuck && len(a.tokens)%64 == 0 && w.isStuck(a.tokens)
		late := rules.MaxTime > 0 && time.Since(began) > rules.MaxTime
		if a.cut = stuck || late || len(a.tokens) >= sampler.MaxTokens || w.holdsStopString(a.tokens); a.cut {
			break
		}
		logits = w.forward([]int{id}, 1)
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
