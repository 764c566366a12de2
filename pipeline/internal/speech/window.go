package speech

import (
	"context"
	"errors"
	"math"
	"slices"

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

// decode completes an attempt whose language and temperature are set.
func (w *window) decode(ctx context.Context, a *attempt, stopIfStuck bool) error {
	task := []int{w.start}
	if id, multilingual := w.languages[a.language]; multilingual && w.request.Translate {
		task = append(task, id, w.translate)
	} else if multilingual {
		task = append(task, id, w.transcribe)
	}
	prompt := task
	if len(w.request.Prompt) > 0 {
		prompt = slices.Concat([]int{w.previous}, w.request.Prompt, task)
	}
	w.cache.Truncate(0) // it keeps the sound's keys and values
	logits, size := w.forward(prompt, len(task)), w.info.VocabSize
	a.noSpeech = probability(logits[:size], w.noSpeech)
	logits = logits[len(logits)-size:]

	// The seed is fixed, so that a recording always gives the same transcript.
	sampler := sample.New(sample.Settings{
		Temperature: a.temperature, TopP: 1, RepetitionPenalty: 1, Seed: math.Float64bits(a.temperature),
	}, nil)
	for count := 1.0; ; count++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		w.mask(logits, a.tokens)
		id, err := sampler.Next(logits)
		if err != nil {
			return err
		}
		a.logProb += (float64(logits[id]) - logSumExp(logits) - a.logProb) / count
		if id == w.end {
			break
		}
		a.tokens = append(a.tokens, id)
		stuck := stopIfStuck && len(a.tokens)%64 == 0 && w.isStuck(a.tokens)
		if a.cut = stuck || len(prompt)+len(a.tokens) >= w.info.ContextLength; a.cut {
			break
		}
		logits = w.forward([]int{id}, 1)
	}
	a.compression = compression([]byte(w.text(a.tokens)))
	return nil
}

// text leaves out timestamps and other special tokens.
func (r *Recognizer) text(tokens []int) string {
	return r.Tokenizer.Decode(slices.DeleteFunc(slices.Clone(tokens), func(id int) bool { return id >= r.end }))
}
