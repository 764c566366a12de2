package speech

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/wick/wick/audio"
)

// A recording is what one transcription carries from window to window.
type recording struct {
	*Recognizer
	request  Request
	offset   int64 // of the next window to report, in samples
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
	rec := r.newRecording(request)
	source := &cutter{sound: sound, samples: make([]float32, r.info.Frames*Hop+1)}
	source.atPauses = request.Batch > 1 && !r.Rules.ConditionOnPrevious
	var queue []*stretch
	for {
		if queue = source.fill(queue, rec.batchSize()); len(queue) == 0 || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), source.err)
		}
		if err := rec.transcribeStretches(ctx, source, queue); err != nil {
			return err
		}
		for len(queue) > 0 && len(queue[0].heard) > 0 {
			if !rec.report(queue[0].heard, yield) {
				return nil
			}
			if queue[0].heard = nil; queue[0].held == 0 {
				queue = slices.Delete(queue, 0, 1)
			}
		}
	}
}

// batchSize is 1 for the first window, whose text then comes soon, and for as long as one may change the language.
func (r *recording) batchSize() int {
	if r.offset == 0 || r.language.code == "" || r.language.weight < settledWeight {
		return 1
	}
	return min(max(r.request.Batch, 1), r.Parallel)
}

// transcribeStretches hears the next window of each stretch that has sound left. Each span of the results has text.
func (r *recording) transcribeStretches(ctx context.Context, source *cutter, queue []*stretch) error {
	var windows []*window
	var owners []*stretch
	for _, s := range queue {
		if w := r.nextWindow(source, s); w != nil {
			windows, owners = append(windows, w), append(owners, s)
		}
	}
	if len(windows) == 0 {
		return nil
	}
	if err := r.transcribeWindows(ctx, windows...); err != nil {
		return err
	}
	for i, w := range windows {
		a := w.best
		a.spans = slices.DeleteFunc(a.spans, func(s span) bool { return strings.TrimSpace(r.text(s.tokens)) == "" })
		if len(a.spans) > 0 { // not before the first words, since music and noise have no language
			r.language = r.language.update(w.detected)
		}
		r.remember(a)
		source.advance(owners[i], a)
	}
	return nil
}

// nextWindow skips any long pause at the start of a stretch. It returns nil if nothing is left for the model.
func (r *recording) nextWindow(source *cutter, s *stretch) *window {
	for s.held > 0 {
		w := &window{recording: r, features: r.extract(s.samples, s.held), held: s.held, last: !s.open, pause: s.pause}
		isSilent := !slices.ContainsFunc(s.samples[:s.held], func(v float32) bool { return v != 0 })
		switch pause := r.pauseUntil(w.features, 0, s.held); {
		case w.last && pause == s.held, isSilent:
			source.advance(s, &attempt{done: s.held})
		case pause >= longPause:
			source.advance(s, &attempt{done: pause - leadIn})
		default:
			return w
		}
	}
	return nil
}

// report passes on what was heard in consecutive windows, and returns false once yield does.
func (r *recording) report(heard []*attempt, yield func(Segment) bool) bool {
	for _, a := range heard {
		r.warnIfGivenUp(a)
		for _, s := range a.spans {
			if !yield(r.segment(a, s)) {
				return false
			}
		}
		if r.offset += int64(a.done); r.request.Progress != nil {
			r.request.Progress(r.at(0))
		}
	}
	return true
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
	var words []Word
	for _, w := range s.words {
		words = append(words, Word{w.text, r.at(w.start), r.at(w.end), w.probability})
	}
	return Segment{
		Start: r.at(s.start), End: r.at(s.end), Text: r.text(s.tokens), IDs: s.tokens, Language: a.language,
		Words: words, WindowStart: r.at(0),
		Temperature: a.temperature, LogProb: a.logProb, CompressionRatio: a.compression, NoSpeechProb: a.noSpeech,
	}
}

// at returns the time in the recording of one of the window's samples.
func (r *recording) at(sample int) time.Duration {
	return time.Duration(r.offset+int64(sample)) * (time.Second / SampleRate)
}
