package speech

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline/internal/sample"
	"github.com/wick/wick/tensor"
)

// The thresholds of the Whisper paper.
const (
	minLogProb     = -1.0 // text that is less likely on average is a guess
	maxCompression = 2.4  // text that compresses better is a loop
	maxNoSpeech    = 0.6
)

// An attempt is one reading of a window.
type attempt struct {
	tokens      []int // without the end token
	language    string
	temperature float64
	logProb     float64 // the mean over its tokens
	compression float64
	noSpeech    float64 // the model's probability that nobody speaks
}

func (a *attempt) loops() bool { return a.compression > maxCompression }

// isSilence trusts likely text over the no-speech token, except for the word or two that Whisper confidently makes
// of a click.
func (a *attempt) isSilence() bool {
	return a.noSpeech > maxNoSpeech && a.logProb < minLogProb || a.noSpeech > 0.9 && len(a.tokens) <= 5
}

func (a *attempt) beats(b *attempt) bool { return !a.loops() && (b.loops() || a.logProb > b.logProb) }

// A window is the decoder's state over one encoded stretch of sound.
type window struct {
	*Recognizer
	source *tensor.Tensor
	cache  *nn.Cache
	logits []float32
}

// listen decodes a window's features at each temperature in turn, and returns the first good attempt or else the best.
func (r *Recognizer) listen(ctx context.Context, features []float32, request *Request) (best *attempt, err error) {
	w := &window{Recognizer: r, cache: nn.NewCache(r.KVDType)}
	defer w.cache.Reset()
	failure := tensor.Try(func() {
		tensor.Within(r.Device, func(scope tensor.Place) {
			w.source = r.Model.Encode(tensor.FromSlice(scope, features, r.info.MelBins, r.info.Frames))
			best, err = w.decodeWithFallback(ctx, request)
		})
	})
	return best, errors.Join(failure, err)
}

func (w *window) decodeWithFallback(ctx context.Context, request *Request) (best *attempt, err error) {
	language := request.Language
	if language == "" {
		language = w.detectLanguage()
	}
	for _, temperature := range request.Temperatures {
		a := &attempt{language: language, temperature: temperature}
		if err := w.decode(ctx, a, request); err != nil {
			return nil, err
		}
		if best == nil && a.isSilence() || !a.loops() && a.logProb >= minLogProb {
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
		step := nn.NewStep(scope, nn.Sequence{Tokens: len(ids), SkipOutputs: len(ids) - outputs, Cache: w.cache, Memory: w.source})
		logits := w.Model.Forward(tensor.FromSlice(scope, ids), step).Reshape(outputs, w.info.VocabSize)
		w.logits = tensor.AppendTo(w.logits[:0], logits)
	})
	return w.logits
}

func (w *window) detectLanguage() string {
	codes := w.Languages()
	if len(codes) == 1 {
		return codes[0]
	}
	logits, best := w.forward([]int{w.start}, 1), codes[0]
	for _, code := range codes {
		if logits[w.languages[code]] > logits[w.languages[best]] {
			best = code
		}
	}
	return best
}

// decode completes an attempt whose language and temperature are set.
func (w *window) decode(ctx context.Context, a *attempt, request *Request) error {
	task := []int{w.start}
	if id, multilingual := w.languages[a.language]; multilingual && request.Translate {
		task = append(task, id, w.translate)
	} else if multilingual {
		task = append(task, id, w.transcribe)
	}
	prompt := task
	if len(request.Prompt) > 0 {
		prompt = slices.Concat([]int{w.previous}, request.Prompt, task)
	}
	w.cache.Truncate(0) // it keeps the sound's keys and values
	logits, size := w.forward(prompt, len(task)), w.info.VocabSize
	a.noSpeech = math.Exp(float64(logits[w.noSpeech]) - logSumExp(logits[:size]))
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
		// A loop would fill the context, only to be thrown away.
		stuck := len(request.Temperatures) > 1 && len(a.tokens)%64 == 0 && w.compression(a.tokens) > 2*maxCompression
		if stuck || len(prompt)+len(a.tokens) >= w.info.ContextLength {
			break
		}
		logits = w.forward([]int{id}, 1)
	}
	a.compression = w.compression(a.tokens)
	return nil
}

// text leaves out timestamps and other special tokens.
func (r *Recognizer) text(tokens []int) string {
	return r.Tokenizer.Decode(slices.DeleteFunc(slices.Clone(tokens), func(id int) bool { return id >= r.end }))
}

// compression returns the factor by which zlib shrinks the tokens' text.
func (r *Recognizer) compression(tokens []int) float64 {
	text := []byte(r.text(tokens))
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write(text) // A bytes.Buffer cannot fail.
	_ = z.Close()
	return float64(len(text)) / float64(packed.Len())
}
