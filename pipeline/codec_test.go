package pipeline_test

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func tinyCodec(t *testing.T) *pipeline.Codec {
	t.Helper()
	codec, err := pipeline.OpenCodec(t.Context(), "../weights/tiny-mimi")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { codec.Close() })
	return codec
}

func chirp(length int) []float32 {
	samples := make([]float32, length)
	for i := range samples {
		samples[i] = float32(0.2 * math.Sin(float64(i*i)/9000))
	}
	return samples
}

func encodeChirp(t *testing.T, codec *pipeline.Codec, length, rate int) pipeline.Codes {
	codes, err := codec.Encode(t.Context(), audio.FromSamples(chirp(length), rate))
	if err != nil {
		t.Error(err)
	}
	return codes
}

func TestCodecLengths(t *testing.T) {
	codec := tinyCodec(t) // 48 samples in a frame, at 2400 Hz
	for _, c := range []struct{ samples, rate, frames int }{
		{0, 2400, 0}, {1, 2400, 1}, {47, 2400, 1}, {48, 2400, 1}, {49, 2400, 2}, {48 * 48 * 6, 2400, 48 * 6}, {8000, 8000, 50},
	} {
		codes := encodeChirp(t, codec, c.samples, c.rate)
		sound, err := codec.Decode(t.Context(), codes)
		if len(codes) != 6 || codes.Frames() != c.frames || len(sound) != 48*c.frames || err != nil {
			t.Errorf("%+v: got %d codebooks of %d frames, %d samples, %v", c, len(codes), codes.Frames(), len(sound), err)
		}
	}
}

func TestCodecRefusesBadInput(t *testing.T) {
	codec, ctx := tinyCodec(t), t.Context()
	for _, codes := range []pipeline.Codes{nil, make(pipeline.Codes, 7), {{1, 2}, {3}}, {{64}}, {{0}, {-1}}} {
		if _, err := codec.Decode(ctx, codes); !errors.Is(err, pipeline.ErrInvalidInput) {
			t.Errorf("decoding %v: got %v", codes, err)
		}
	}
	for _, n := range []int{-1, 0, 7} {
		if _, err := codec.NewEncoder(pipeline.Codebooks(n)); !errors.Is(err, pipeline.ErrInvalidInput) {
			t.Errorf("%d codebooks: got %v", n, err)
		}
	}
	for _, sound := range []audio.Stream{nil, audio.FromSamples(nil, 0), audio.FromSamples([]float32{0, float32(math.NaN())}, 2400)} {
		if _, err := codec.Encode(ctx, sound); !errors.Is(err, pipeline.ErrInvalidInput) {
			t.Errorf("encoding %v: got %v", sound, err)
		}
	}
	if _, err := pipeline.OpenCodec(ctx, "../weights/tiny-llama"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("opening a language model: got %v", err)
	}
}

func TestCodecEncoderAfterCancellation(t *testing.T) {
	codec, ctx := tinyCodec(t), t.Context()
	encoder, _ := codec.NewEncoder()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	if _, err := encoder.Encode(cancelled, chirp(500)); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if _, err := encoder.Encode(ctx, chirp(500)); err == nil {
		t.Fatal("the encoder went on after losing a piece")
	}
	encoder.Reset()
	for range 2 { // Flush starts a new sound too.
		got, err := encoder.Encode(ctx, chirp(480))
		if want := encodeChirp(t, codec, 480, 2400); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
		if rest, err := encoder.Flush(ctx); err != nil || rest.Frames() != 0 {
			t.Errorf("flushing whole frames gave %v, %v", rest, err)
		}
	}
}

func TestCodecIsSharedAndClosed(t *testing.T) {
	codec := tinyCodec(t)
	want := encodeChirp(t, codec, 3000, 2400)
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if got := encodeChirp(t, codec, 3000, 2400); !reflect.DeepEqual(got, want) {
				t.Error("the codes differ when goroutines share the codec")
			}
		})
	}
	group.Wait()
	codec.Close()
	if _, err := codec.Decode(t.Context(), want); !errors.Is(err, pipeline.ErrClosed) {
		t.Errorf("got %v after Close", err)
	}
}

func TestCodesFiles(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "codes.safetensors"), pipeline.Codes{{1, 2, 3}, {4, 5, 6}}
	load := func(saveErr error) (pipeline.Codes, error) {
		if saveErr != nil {
			t.Fatal(saveErr)
		}
		return pipeline.LoadCodes(path)
	}
	save := func(name string, codes *tensor.Tensor) error {
		return loader.SaveTensors(path, map[string]*tensor.Tensor{name: codes})
	}
	if got, err := load(want.Save(path)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	codes := tensor.FromSlice(device.CPU(), slices.Concat(want...), 2, 3)
	if got, err := load(save("codes", codes.To(tensor.U16).Unsqueeze(0))); !reflect.DeepEqual(got, want) {
		t.Errorf("with a batch dimension: got %v, %v", got, err)
	}
	for _, wrong := range []*tensor.Tensor{codes.To(tensor.F32), codes.Reshape(6), codes.Expand(2, 2, 3), tensor.Empty(codes, tensor.I64, 1<<40, 0)} {
		if _, err := load(save("codes", wrong)); !errors.Is(err, pipeline.ErrInvalidInput) {
			t.Errorf("%v of shape %v: got %v", wrong.DType(), wrong.Shape(), err)
		}
	}
	if _, err := load(save("audio_codes", codes)); !errors.Is(err, pipeline.ErrInvalidInput) {
		t.Errorf("under another name: got %v", err)
	}
}
