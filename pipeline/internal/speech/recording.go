package speech

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/audio"
)

// A recording is what one transcription carries from window to window.
type recording struct {
	*Recognizer
	request  Request
	offset   int64 // of the window, in samples
	language detection

	written   []int // the latest tokens, if the model's rules condition a window on them
	distrusts bool  // the last window needed a high temperature
}

func (r *Recognizer) newRecording(request Request) *recording {
	return &recording{Recognizer: r, request: request, language: detection{request.Language, 1, 1}}
}

// Transcribe passes each segment of sound, which must be at SampleRate, to yield until that returns false.
func (r *Recognizer) Transcribe(
	ctx context.Context, sound audio.Stream, request Request, yield func(Segment) bool,
) error {
	rec, size := r.newRecording(request), r.info.Frames*Hop
	samples := make([]float32, size+1) // one more tells whether the window is the last
	for held, ended := 0, false; ; {
		if !ended {
			n, err := audio.Fill(sound, samples[held:])
			if held, ended = held+n, errors.Is(err, io.EOF); err != nil && !ended {
				return err
			}
		}
		if held == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		a, err := rec.transcribeWindow(ctx, samples[:size], min(held, size), ended && held <= size)
		if err != nil {
			return err
		}
		rec.warnIfGivenUp(a)
		for _, s := range a.spans {
			if !yield(rec.segment(a, s)) {
				return nil
			}
		}
		held = copy(samples, samples[a.done:held])
		rec.offset += int64(a.done)
		if request.Progress != nil {
			request.Progress(rec.at(0))
		}
	}
}

// transcribeWindow reads a window whose first held samples are sound. Each span of the result has text.
func (r *recording) transcribeWindow(ctx context.Context, samples []float32, held int, last bool) (*attempt, error) {
	if err := r.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.slots.Release(1)

	w := &window{recording: r, features: r.extract(samples, held), held: held, last: last}
	switch pause := r.pauseUntil(w.features, 0, held); {
	case last && pause == held, !slices.ContainsFunc(samples[:held], func(v float32) bool { return v != 0 }):
		return &attempt{done: held}, nil
	case pause >= longPause:
		return &attempt{done: pause - leadIn}, nil
	}
	a, err := w.run(ctx)
	if err != nil {
		return nil, err
	}
	a.spans = slices.DeleteFunc(a.spans, func(s span) bool { return strings.TrimSpace(r.text(s.tokens)) == "" })
	if len(a.spans) > 0 { // not before the first words, since music and noise have no language
		r.language = r.language.update(w.detected)
	}
	r.remember(a)
	return a, nil
}

func (r *recording) remember(a *attempt) {
	if !r.Rules.ConditionOnPrevious {
		return
	}
	for _, s := range a.spans {
		r.written = append(r.written, s.tokens...)
	}
	r.written = r.written[max(len(r.written)-r.MaxPrompt(), 0):]
	r.distrusts = a.temperature >= 0.5
}

// textBefore returns the tokens that the next window is taken to follow.
func (r *recording) textBefore() []int {
	if r.distrusts {
		return r.request.Prompt
	}
	before := slices.Concat(r.request.Prompt, r.written)
	return before[max(len(before)-r.MaxPrompt(), 0):]
}

func (r *recording) warnIfGivenUp(a *attempt) {
	givenUp := a.verdict != accepted && len(r.request.Temperatures) > 1 // with one, the text is taken as it comes
	if a.verdict == speechless {
		givenUp = a.done >= longPause && !a.isClick() // many recordings end with a breath or a click
	}
	if givenUp && r.request.Warn != nil {
		r.request.Warn(r.at(0), r.at(a.done), reasons[a.verdict])
	}
}

func (r *recording) segment(a *attempt, s span) Segment {
	return Segment{
		Start: r.at(s.start), End: r.at(s.end), Text: r.text(s.tokens), IDs: s.tokens, Language: a.language,
		Words: s.words, WindowStart: r.at(0),
		Temperature: a.temperature, LogProb: a.logProb, CompressionRatio: a.compression, NoSpeechProb: a.noSpeech,
	}
}

// at returns the time in the recording of one of the window's samples.
func (r *recording) at(sample int) time.Duration {
	return time.Duration(r.offset+int64(sample)) * (time.Second / SampleRate)
}
