package pipeline

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/internal/langcode"
	"github.com/wick/wick/pipeline/internal/speech"
	"github.com/wick/wick/tokenizer"
)

// A TranscribeOption changes how one recording is transcribed.
type TranscribeOption func(*transcription)

type transcription struct {
	speech.Request
	hint string
}

// Language names the language spoken, by a code such as "de" or "pt-BR", or in English. With "auto" it is detected
// from the first speech. So it is without this option or with an empty code, unless the model's settings name one.
func Language(code string) TranscribeOption { return func(t *transcription) { t.Language = code } }

// Translate writes the transcript in English, whatever the language spoken.
func Translate() TranscribeOption { return func(t *transcription) { t.Translate = true } }

// Hint gives the model text to take as having come just before each window, which steers its style and its spelling
// of names. It is what OpenAI's API calls the prompt, and may fill half the model's context: 223 tokens.
func Hint(text string) TranscribeOption { return func(t *transcription) { t.hint = text } }

// Temperatures sets those at which a window is decoded, one after another until the text is neither improbable nor
// a loop. The default is 0, 0.2 and so on to 1; a single 0 is plain greedy decoding. Sampling is seeded, so a
// recording always gives the same transcript.
func Temperatures(temperatures ...float64) TranscribeOption {
	temperatures = slices.Clone(temperatures)
	return func(t *transcription) { t.Temperatures = temperatures }
}

// TranscribeBeams searches for each window's likeliest text as transformers does, keeping the n best beginnings at each
// token. It applies at temperature 0. 1 is greedy decoding, the most is 64, and 0 leaves it to the model's settings.
func TranscribeBeams(n int) TranscribeOption { return func(t *transcription) { t.Beams = n } }

// BatchWindows has up to n windows of a recording decoded together, within [MaxBatch], which is faster. The sound is
// then read that far ahead and cut at pauses, so segments may end elsewhere than with the default of 1.
func BatchWindows(n int) TranscribeOption { return func(t *transcription) { t.Batch = n } }

// WordTimestamps gives each segment its [Word]s, and changes nothing else. A model of your own must be a
// models.SpeechAligner.
func WordTimestamps() TranscribeOption { return func(t *transcription) { t.Words = true } }

// TranscribeProgress has report called after each window, with how much of the recording is done.
func TranscribeProgress(report func(done time.Duration)) TranscribeOption {
	return func(t *transcription) { t.Progress = report }
}

// A TranscriptWarning marks a stretch of a recording that the model gave up on. Its text, if any, is not to be trusted.
type TranscriptWarning struct {
	Start, End time.Duration // from the start of the recording
	Reason     string
}

// String gives the times and the reason in one line.
func (w TranscriptWarning) String() string {
	return fmt.Sprintf("from %v to %v, %s", w.Start.Round(time.Second), w.End.Round(time.Second), w.Reason)
}

// TranscribeWarnings has report called, before its segments, for each window that is given up: one whose text is
// improbable or a loop at each of several temperatures, or whose sound is left out because it holds no speech.
func TranscribeWarnings(report func(TranscriptWarning)) TranscribeOption {
	return func(t *transcription) {
		if t.Warn = nil; report != nil {
			t.Warn = func(start, end time.Duration, reason string) { report(TranscriptWarning{start, end, reason}) }
		}
	}
}

func (t *Transcriber) newRequest(opts []TranscribeOption) (speech.Request, error) {
	r := transcription{Request: speech.Request{Batch: 1}}
	for _, opt := range opts {
		opt(&r)
	}
	if t.ctc != nil {
		return ctcRequest(r)
	}
	if len(r.Temperatures) == 0 {
		r.Temperatures = []float64{0, 0.2, 0.4, 0.6, 0.8, 1}
	}
	for _, temperature := range r.Temperatures {
		if !(temperature >= 0) || math.IsInf(temperature, 0) {
			return r.Request, invalid("a temperature must be a finite number from 0 up, not %v", temperature)
		}
	}

	if r.Batch < 1 {
		return r.Request, invalid("a batch must have at least 1 window, not %d", r.Batch)
	}
	if search := t.recognizer.Rules.Search; r.Beams != 0 {
		search.Width = r.Beams
		if err := checkBeams(search); err != nil {
			return r.Request, err
		}
	}
	if r.Words {
		if err := t.recognizer.CheckAlignment(); err != nil {
			return r.Request, invalid("cannot time words: %w", err)
		}
	}

	language, translate := t.recognizer.Defaults(r.Language != "" || r.Translate)
	code := cmp.Or(langcode.Of(r.Language), language)
	r.Translate = r.Translate || translate
	if code == "auto" {
		code = ""
	}
	known := t.Languages()
	if code != "" && !slices.Contains(known, code) {
		return r.Request, invalid("the model knows no language %.40q; use one of the codes %s", r.Language, strings.Join(known, ", "))
	}
	if r.Translate && len(known) == 1 {
		return r.Request, invalid("the model knows one language and cannot translate; use a multilingual one")
	}
	r.Language = code

	if hint := strings.TrimSpace(r.hint); hint != "" {
		limit := t.recognizer.MaxPrompt()
		if len(hint) <= limit*longestToken {
			r.Prompt = t.recognizer.Tokenizer.Encode(" "+hint, tokenizer.WithoutSpecialTokens(), tokenizer.SpecialTokensAsText())
		}
		if r.Prompt == nil || len(r.Prompt) > limit {
			return r.Request, invalid("%w: the hint has more than %d tokens; shorten it", ErrTooLong, limit)
		}
	}
	return r.Request, nil
}
