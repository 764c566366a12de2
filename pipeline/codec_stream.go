package pipeline

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// passFrames is the most frames in one pass of a codec. It bounds the memory, and the wait for a cancellation.
const passFrames = 144

// signal is the state of one sound on its way through a codec.
type signal struct {
	codec *Codec

	mu     sync.Mutex
	stream nn.StreamState
	broken error // why the stream is out of step with the sound
}

// pass runs the model once, in a scope. A failure leaves part of a piece behind, so it ends the signal.
func (s *signal) pass(ctx context.Context, run func(scope tensor.Place)) error {
	if s.broken != nil && !errors.Is(s.broken, ErrClosed) {
		return fmt.Errorf("the stream must be reset after an earlier failure: %w", s.broken)
	}
	s.broken = s.codec.life.Run(func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		tensor.Within(s.codec.Device(), run)
		return nil
	})
	return s.broken
}

func (s *signal) reset() {
	err := s.codec.life.Run(func() error { s.stream.Reset(); return nil })
	if err != nil { // The device may be gone, and its memory with it.
		s.stream = nn.StreamState{}
	}
	s.broken = nil
}

// CodecEncoder encodes one sound as it arrives, in flat memory. The pieces may have any length, and their codes
// together are those of the whole sound. Once a call has been cancelled or has failed in the model, the encoder
// must be reset.
type CodecEncoder struct {
	signal
	codecRequest
	waiting []float32 // less than a frame
}

// NewEncoder returns an encoder at the start of a sound. It needs no closing.
func (c *Codec) NewEncoder(opts ...CodecOption) (*CodecEncoder, error) {
	e := &CodecEncoder{signal: signal{codec: c}, codecRequest: codecRequest{codebooks: c.info.Codebooks}}
	for _, opt := range opts {
		opt(&e.codecRequest)
	}
	if e.codebooks < 1 || e.codebooks > c.info.Codebooks {
		return nil, invalid("the number of codebooks must be between 1 and %d, not %d", c.info.Codebooks, e.codebooks)
	}
	return e, nil
}

// Encode takes the next samples, at the model's sample rate, and returns the codes of the frames that they
// complete, which may be none.
func (e *CodecEncoder) Encode(ctx context.Context, samples []float32) (Codes, error) {
	return e.encode(ctx, samples, false)
}

// Flush ends the sound, and returns the codes of its last frame if that was incomplete. The encoder is then at the
// start of a new sound.
func (e *CodecEncoder) Flush(ctx context.Context) (Codes, error) { return e.encode(ctx, nil, true) }

// Reset drops the sound so far, and goes back to the start of a new one.
func (e *CodecEncoder) Reset() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.waiting = e.waiting[:0]
	e.reset()
}

func (e *CodecEncoder) encode(ctx context.Context, samples []float32, last bool) (Codes, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.ContainsFunc(samples, func(s float32) bool { return !(math.Abs(float64(s)) <= math.MaxFloat32) }) {
		return nil, invalid("the sound has a sample that is NaN or infinite")
	}
	frame := e.codec.info.FrameSize
	codes := make(Codes, e.codebooks)
	for done := false; !done; {
		taken := min(len(samples), passFrames*frame-len(e.waiting))
		e.waiting, samples = append(e.waiting, samples[:taken]...), samples[taken:]
		done = len(samples) == 0
		ready := len(e.waiting) / frame * frame // A pass over less would read the weights and give nothing.
		if done && last {
			ready = len(e.waiting)
			e.stream.End()
		}
		err := e.pass(ctx, func(scope tensor.Place) {
			if ready > 0 || last {
				made := e.codec.model.Encode(tensor.FromSlice(scope, e.waiting[:ready]), e.codebooks, &e.stream)
				codes.extend(codesOf(made.Reshape(e.codebooks, made.Dim(-1))))
			}
		})
		e.waiting = slices.Delete(e.waiting, 0, ready)
		if err != nil {
			return nil, err
		}
	}
	if last {
		e.reset()
	}
	return codes, nil
}

// CodecDecoder decodes one sound as its codes arrive, in flat memory. The pieces may have any number of frames, and
// their samples together are those of the whole sound. Once a call has been cancelled or has failed in the model,
// the decoder must be reset.
type CodecDecoder struct{ signal }

// NewDecoder returns a decoder at the start of a sound. It needs no closing.
func (c *Codec) NewDecoder() *CodecDecoder { return &CodecDecoder{signal{codec: c}} }

// Decode takes the next frames, and returns all their samples at once.
func (d *CodecDecoder) Decode(ctx context.Context, codes Codes) ([]float32, error) {
	if err := d.codec.Check(codes); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	samples := make([]float32, 0, codes.Frames()*d.codec.info.FrameSize)
	for piece := range codes.Chunks(passFrames) {
		err := d.pass(ctx, func(scope tensor.Place) {
			samples = tensor.AppendTo(samples, d.codec.model.Decode(piece.tensor(scope), &d.stream))
		})
		if err != nil {
			return nil, err
		}
	}
	return samples, nil
}

// Reset goes back to the start of a new sound.
func (d *CodecDecoder) Reset() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.reset()
}
