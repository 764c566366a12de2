package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/models"
	"github.com/wick/wick/pipeline/internal/ctc"
	"github.com/wick/wick/pipeline/internal/speech"
	"github.com/wick/wick/tokenizer"
)

// A Segment is a phrase or a sentence of a transcript.
type Segment struct {
	Start, End time.Duration // from the start of the recording
	// Text keeps the space that separates it from the segment before, in languages that have one.
	Text     string
	IDs      []int  // its tokens, with their timestamps, which count from the start of the model's window
	Language string // the code of the language spoken, such as "en"
	Words    []Word // with [WordTimestamps]; their texts join to the segment's

	// The rest describe the window of up to 30 s in which the segment was heard.
	WindowStart      time.Duration // from the start of the recording
	Temperature      float64       // at which it was decoded
	LogProb          float64       // the mean over its tokens; below -1, the model was guessing
	CompressionRatio float64       // of its text; above 2.4, the speaker or the model repeats
	NoSpeechProb     float64       // the model's probability that nobody speaks
}

// A Word is a word with its punctuation. In a language without spaces it is a character, or the few that make a token.
type Word struct {
	Text string // with any space before it
	// The times are from the start of the recording. They are found apart from the segment's, and may lie outside them.
	Start, End  time.Duration
	Probability float64 // the mean over its tokens
}

func segmentOf(s speech.Segment) Segment {
	segment := Segment{
		Start: s.Start, End: s.End, Text: s.Text, IDs: s.IDs, Language: s.Language, WindowStart: s.WindowStart,
		Temperature: s.Temperature, LogProb: s.LogProb, CompressionRatio: s.CompressionRatio, NoSpeechProb: s.NoSpeechProb,
	}
	for _, word := range s.Words {
		segment.Words = append(segment.Words, Word(word))
	}
	return segment
}

// Transcriber writes down speech with a Whisper model, or with a CTC model such as wav2vec2.
//
// [MaxBatch] and [QueueLimit] bound the recordings that it works on at once, as they bound a generator's requests.
type Transcriber struct {
	*resources
	recognizer *speech.Recognizer // nil for a CTC model
	ctc        *ctc.Recognizer
}

// OpenTranscriber opens a speech model by its hub name, folder or file, downloading what it needs.
func OpenTranscriber(ctx context.Context, name string, opts ...Option) (*Transcriber, error) {
	return open(ctx, name, opts, func(r *resources) (*Transcriber, error) {
		if ctcModels.covers(r.config, r.options) {
			return openCTC(ctx, r)
		}
		var c speech.Config
		model, err := speechModels.load(ctx, r,
			func(ctx context.Context) (err error) { c.Tokenizer, err = r.checkpoint.Tokenizer(ctx); return err },
			func(ctx context.Context) (err error) { c.Features, err = r.speechFeatures(ctx); return err },
			func(ctx context.Context) (err error) { c.Rules, err = r.speechRules(ctx); return err },
		)
		if err != nil {
			return nil, err
		}
		c.Model = model
		t, err := newTranscriber(r, c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.checkpoint.Name(), err)
		}
		return t, nil
	})
}

// NewTranscriber returns a transcriber for a model of your own, whose weights are on dev. Its tokenizer must have
// Whisper's special tokens.
func NewTranscriber(model models.SpeechModel, tok *tokenizer.Tokenizer, dev *device.Device, opts ...Option) (*Transcriber, error) {
	r, err := own(dev, opts)
	if err != nil {
		return nil, err
	}
	if model == nil || tok == nil {
		return nil, invalid("a transcriber needs a model and a tokenizer")
	}
	return newTranscriber(r, speech.Config{Model: model, Tokenizer: tok, Rules: speech.DefaultRules()})
}

func newTranscriber(r *resources, c speech.Config) (*Transcriber, error) {
	c.Device, c.KVDType, c.Parallel = r.device, r.options.KVDType, r.options.MaxBatch
	recognizer, err := speech.New(c)
	if err != nil {
		return nil, err
	}
	r.life.Defer(func() error { recognizer.Wait(); return nil })
	return &Transcriber{resources: r, recognizer: recognizer}, nil
}

// Languages returns the codes that [Language] takes for this model, sorted. A CTC model states none, and takes any.
func (t *Transcriber) Languages() []string {
	if t.ctc != nil {
		return nil
	}
	return t.recognizer.Languages()
}

// Transcribe yields what is said in sound, of any length and sample rate, segment by segment. It reads only as far
// ahead as the windows in progress, so memory stays flat. Silence yields nothing. An error ends the sequence, and one that
// comes from sound is an [ErrInvalidInput]. Nothing happens until the loop starts, and leaving the loop stops the work.
// A stretch that the model fails on is no error: [TranscribeWarnings] reports it.
func (t *Transcriber) Transcribe(ctx context.Context, sound audio.Stream, opts ...TranscribeOption) iter.Seq2[Segment, error] {
	return segments(func(yield func(speech.Segment) bool) error { return t.transcribe(ctx, sound, opts, yield) })
}

// segments yields what a recognizer writes, and then any error that ends it.
func segments(run func(yield func(speech.Segment) bool) error) iter.Seq2[Segment, error] {
	return func(yield func(Segment, error) bool) {
		if err := run(func(s speech.Segment) bool { return yield(segmentOf(s), nil) }); err != nil {
			yield(Segment{}, err)
		}
	}
}

func (t *Transcriber) transcribe(ctx context.Context, sound audio.Stream, opts []TranscribeOption, yield func(speech.Segment) bool) error {
	request, err := t.newRequest(opts)
	if err != nil {
		return err
	}
	if sound, err = t.resample(sound); err != nil {
		return err
	}
	return t.life.Call(ctx, func(ctx context.Context) error {
		if t.ctc != nil {
			return t.ctc.Transcribe(ctx, sound, request, yield)
		}
		return t.recognizer.Transcribe(ctx, sound, request, yield)
	})
}

// resample returns a caller's sound at the model's rate.
func (t *Transcriber) resample(sound audio.Stream) (audio.Stream, error) {
	if sound == nil {
		return nil, invalid("the sound is nil")
	}
	rate := speech.SampleRate
	if t.ctc != nil {
		rate = t.ctc.Features.SampleRate
	}
	sound, err := audio.Resample(sound, rate)
	if err != nil {
		return nil, invalid("%w", err)
	}
	return callersSound{sound}, nil
}

// callersSound marks a stream's errors as lying in the caller's input.
type callersSound struct{ audio.Stream }

func (c callersSound) Read(samples []float32) (int, error) {
	n, err := c.Stream.Read(samples)
	if err != nil && !errors.Is(err, io.EOF) {
		err = invalid("%w", err)
	}
	return n, err
}
