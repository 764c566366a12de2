package pipeline_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/models/whisper"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

// speechSpy is a tiny Whisper that counts its work. Each step takes a moment of synctest's time, in which the other
// recordings catch up.
type speechSpy struct {
	models.SpeechModel
	before func(ids *tensor.Tensor, sequences []nn.Sequence)

	windows                        atomic.Int64
	steps, widestStep, projections int
}

func (s *speechSpy) Encode(features *tensor.Tensor) *tensor.Tensor {
	s.windows.Add(1)
	return s.SpeechModel.Encode(features)
}

func (s *speechSpy) Forward(ids *tensor.Tensor, step *nn.Step) *tensor.Tensor {
	time.Sleep(time.Millisecond)
	sequences := step.Sequences()
	s.steps, s.widestStep = s.steps+1, max(s.widestStep, len(sequences))
	for _, seq := range sequences {
		if seq.Cache.BytesAt(0) == 0 {
			s.projections++
		}
	}
	if s.before != nil {
		s.before(ids, sequences)
	}
	return s.SpeechModel.Forward(ids, step)
}

func openSpeechSpy(t *testing.T, opts ...pipeline.Option) (*pipeline.Transcriber, *speechSpy) {
	checkpoint, dev := succeed(loader.Open(t.Context(), tinyWhisper)), device.CPU(device.Threads(1))
	t.Cleanup(func() { checkpoint.Close() })
	config := succeed(whisper.ParseConfig(succeed(checkpoint.Config(t.Context()))))
	load := func(p nn.Params) *whisper.Model { return whisper.Load(p, config) }
	model := &speechSpy{SpeechModel: succeed(nn.Load(succeed(checkpoint.Weights(t.Context())), dev, load))}
	opts = append(opts, pipeline.KVDType(tensor.F32))
	transcriber := succeed(pipeline.NewTranscriber(model, succeed(checkpoint.Tokenizer(t.Context())), dev, opts...))
	t.Cleanup(func() { transcriber.Close() })
	return transcriber, model
}

// transcribeVoice transcribes one of several recordings, which differ in their sound and in their prompts.
func transcribeVoice(ctx context.Context, t *pipeline.Transcriber, voice int) ([]pipeline.Segment, error) {
	sound := babble(5)
	for i := range sound {
		sound[i] *= float32(math.Cos(float64(i*(voice+1)) / 3))
	}
	hint := pipeline.Hint(strings.Repeat("ab", voice))
	return transcribeAll(ctx, t, audio.FromSamples(sound, 16000), hint, pipeline.Temperatures(0, 0.7))
}

func transcribeVoices(ctx context.Context, t *pipeline.Transcriber, count int) ([][]pipeline.Segment, []error) {
	transcripts, errs := make([][]pipeline.Segment, count), make([]error, count)
	var group sync.WaitGroup
	for voice := range count {
		group.Go(func() { transcripts[voice], errs[voice] = transcribeVoice(ctx, t, voice) })
	}
	group.Wait()
	return transcripts, errs
}

// sameTranscript allows for rounding in the probabilities, since a step of many rows adds in another order.
func sameTranscript(a, b []pipeline.Segment) bool {
	return len(a) > 0 && slices.EqualFunc(a, b, func(a, b pipeline.Segment) bool {
		near := math.Abs(a.LogProb-b.LogProb) < 1e-5 && math.Abs(a.NoSpeechProb/b.NoSpeechProb-1) < 1e-4
		a.LogProb, a.NoSpeechProb = b.LogProb, b.NoSpeechProb
		return near && reflect.DeepEqual(a, b)
	})
}

func TestConcurrentTranscriptionsShareSteps(t *testing.T) {
	for _, c := range []struct{ voices, maxBatch int }{{2, 16}, {5, 3}} {
		synctest.Test(t, func(t *testing.T) {
			// A generator's budget does not bind a transcriber.
			transcriber, model := openSpeechSpy(t, pipeline.MaxBatch(c.maxBatch), pipeline.CacheBudget(1))
			var want [][]pipeline.Segment
			for voice := range c.voices {
				want = append(want, succeed(transcribeVoice(t.Context(), transcriber, voice)))
			}
			if sameTranscript(want[0], want[1]) {
				t.Fatalf("the voices cannot be told apart: %v", want)
			}
			alone := model.steps
			got, errs := transcribeVoices(t.Context(), transcriber, c.voices)
			if err := errors.Join(errs...); err != nil || !slices.EqualFunc(got, want, sameTranscript) {
				t.Errorf("%+v: error %v\ngot  %v\nwant %v", c, err, got, want)
			}
			together := model.steps - alone
			if together > alone*2/3 || model.widestStep != min(c.voices, c.maxBatch) {
				t.Errorf("%+v: %d steps of up to %d windows, against %d alone", c, together, model.widestStep, alone)
			}
			if windows := int(model.windows.Load()); model.projections != windows {
				t.Errorf("%+v: %d windows were projected %d times", c, windows, model.projections)
			}
		})
	}
}

func TestATranscriptionThatStopsLeavesTheOthersAlone(t *testing.T) {
	for cause, stop := range map[string]func(cancel func()){
		"context canceled": func(cancel func()) { cancel() },
		"a broken model":   func(func()) { panic("a broken model") },
	} {
		synctest.Test(t, func(t *testing.T) {
			transcriber, model := openSpeechSpy(t)
			want := succeed(transcribeVoice(t.Context(), transcriber, 0))
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var hinted *nn.Cache
			model.before = func(_ *tensor.Tensor, sequences []nn.Sequence) {
				for _, seq := range sequences {
					if seq.SkipOutputs > 0 {
						hinted = seq.Cache
					}
					if seq.Cache == hinted && model.widestStep == 2 {
						stop(cancel)
					}
				}
			}
			stopped := make(chan error)
			go func() {
				_, err := transcribeVoice(ctx, transcriber, 1)
				stopped <- err
			}()
			if got, err := transcribeVoice(t.Context(), transcriber, 0); err != nil || !sameTranscript(got, want) {
				t.Errorf("%s: error %v\ngot  %v\nwant %v", cause, err, got, want)
			}
			if err := <-stopped; err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v, want %s", err, cause)
			}
		})
	}
}

func TestCloseEndsABatchOfTranscriptions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transcriber, model := openSpeechSpy(t, pipeline.MaxBatch(2))
		stepsAtClose := make(chan int, 1)
		time.AfterFunc(5*time.Millisecond, func() {
			transcriber.Close()
			stepsAtClose <- model.steps
		})
		_, errs := transcribeVoices(t.Context(), transcriber, 3)
		for voice, err := range errs {
			if !errors.Is(err, pipeline.ErrClosed) {
				t.Errorf("voice %d: got %v", voice, err)
			}
		}
		steps := <-stepsAtClose
		if time.Sleep(time.Second); steps > 6 || model.steps != steps {
			t.Errorf("%d steps when Close returned, and %d in the end", steps, model.steps)
		}
	})
}

// A model with cross-attention of its own mixes a memory with the tensors of a step.
func TestASpeechModelMayComputeWithItsMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		transcriber, model := openSpeechSpy(t)
		model.before = func(ids *tensor.Tensor, sequences []nn.Sequence) {
			for _, seq := range sequences {
				seq.Memory.Add(tensor.FromSlice(ids, []float32{1}))
			}
		}
		if _, errs := transcribeVoices(t.Context(), transcriber, 2); errors.Join(errs...) != nil {
			t.Error(errs)
		}
	})
}
