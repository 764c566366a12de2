package pipeline

import (
	"context"
	"iter"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/pipeline/internal/live"
	"github.com/wick/wick/pipeline/internal/speech"
)

// Listen is [Transcriber.Transcribe] for sound that is still being made, such as a microphone's. It yields a few words
// at a time, a second or two after they are spoken, and never takes any back. Their times are approximate. To stop
// and get the last words, have sound return [io.EOF]; cancelling ctx drops them.
//
// It reads sound on a goroutine of its own, and does not wait for a Read that is in progress when the loop ends. It
// refuses [TranscribeBeams] and, with a Whisper model, [WordTimestamps].
func (t *Transcriber) Listen(ctx context.Context, sound audio.Stream, opts ...TranscribeOption) iter.Seq2[Segment, error] {
	return segments(func(yield func(speech.Segment) bool) error { return t.listen(ctx, sound, opts, yield) })
}

func (t *Transcriber) listen(
	ctx context.Context, sound audio.Stream, opts []TranscribeOption, yield func(speech.Segment) bool,
) error {
	request, err := t.newRequest(opts)
	if err != nil {
		return err
	}
	if request.Words && t.ctc == nil {
		return invalid("a Whisper model gives no word timestamps for live sound; leave them out")
	}
	if request.Beams > 1 {
		return invalid("live sound leaves no time for beam search; leave the beams out")
	}
	if sound, err = t.resample(sound); err != nil {
		return err
	}
	return t.life.Call(ctx, func(ctx context.Context) error {
		if t.ctc != nil {
			return live.Run(ctx, sound, t.ctc.Listen(request, yield))
		}
		return live.Run(ctx, sound, t.recognizer.Listen(request, yield))
	})
}
