package tests

import (
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/wick/wick/audio"
	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models/mimi"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/pipeline"
	"github.com/wick/wick/tensor"
)

func init() {
	deviceChecks["mimi"] = func(t *testing.T, dev *device.Device) {
		for _, name := range []string{"tiny-mimi", "tiny-mimi-unusual"} {
			t.Run(name, func(t *testing.T) {
				r := openCodecReference(t, dev, "../weights/"+name, name, 6007, 1)
				r.checkWhole(t, 1e-4)
				r.checkOnePass(t, "../weights/"+name, 1e-4)
				random := rand.New(rand.NewPCG(8, 8))
				r.checkStreamed(t, 1e-4, func() int { return random.IntN(4) })
			})
		}
	}
}

// The sound is three times as long as the transformers' window.
func TestRealMimiMatchesTransformers(t *testing.T) {
	requireRealModels(t)
	r := openCodecReference(t, device.CPU(), "kyutai/mimi", "real", 30*24000-701, 37)
	r.checkWhole(t, 1e-3)
	r.checkOnePass(t, "kyutai/mimi", 1e-3)
	r.checkStreamed(t, 1e-3, func() int { return 1 })
}

// codecVoice is the function voice of reference/mimi.py.
func codecVoice(length int) []float32 {
	samples := make([]float32, length)
	for i := range samples {
		n := float64(i)
		phase, formant := 0.04*n+30*math.Sin(n/2900)+8*math.Sin(n/710), 5+3.5*math.Sin(n/1300)
		buzz := 0.0
		for k := 1.0; k <= 12; k++ {
			buzz += math.Sin(k*phase) / (1 + (k-formant)*(k-formant))
		}
		noise := float64(i*i*7919%65521)/65521 - 0.5
		samples[i] = float32(0.15*buzz*math.Pow(math.Sin(n/1700), 2) + 0.01*noise)
	}
	return samples
}

type codecReference struct {
	codec    *pipeline.Codec
	sound    []float32
	codes    pipeline.Codes
	recorded map[string]*tensor.Tensor
	every    int // the recorded waveforms hold one sample in this many
}

func openCodecReference(t *testing.T, dev *device.Device, model, recording string, samples, every int) *codecReference {
	path := "testdata/mimi/" + recording + ".safetensors"
	codec := must(pipeline.OpenCodec(t.Context(), model, pipeline.Device(dev)))
	t.Cleanup(func() { codec.Close() })
	return &codecReference{codec, codecVoice(samples), must(pipeline.LoadCodes(path)), must(loader.LoadTensors(path, device.CPU())), every}
}

// compareCodes allows for ties. Where two vectors are equally near to within rounding, either may win, and the rest
// of that frame then differs too. That may happen in one frame in a hundred, and not in the first two codebooks.
func (r *codecReference) compareCodes(t *testing.T, what string, got pipeline.Codes, codebooks int) {
	t.Helper()
	if len(got) != codebooks || got.Frames() != r.codes.Frames() {
		t.Fatalf("%s: got %d codebooks of %d frames, want %d of %d", what, len(got), got.Frames(), codebooks, r.codes.Frames())
	}
	ties := 0
	for frame := range got.Frames() {
		for book := range got {
			if got[book][frame] == r.codes[book][frame] {
				continue
			}
			if ties++; book < 2 || ties > got.Frames()/100 {
				t.Fatalf("%s: code %d of frame %d is %d, want %d", what, book, frame, got[book][frame], r.codes[book][frame])
			}
			break
		}
	}
	t.Logf("%s: %d of %d frames differ", what, ties, got.Frames())
}

func (r *codecReference) compareSound(t *testing.T, what string, got []float32, name string, tolerance float64) {
	t.Helper()
	var kept []float32
	for run := range slices.Chunk(got, r.every) {
		kept = append(kept, run[0])
	}
	requireWithin(t, what, kept, tensor.ToSlice[float32](r.recorded[name]), tolerance)
}

func (r *codecReference) checkWhole(t *testing.T, tolerance float64) {
	sound := func() audio.Stream { return audio.FromSamples(r.sound, r.codec.Info().SampleRate) }
	r.compareCodes(t, "whole", must(r.codec.Encode(t.Context(), sound())), len(r.codes))
	r.compareCodes(t, "three codebooks", must(r.codec.Encode(t.Context(), sound(), pipeline.Codebooks(3))), 3)
	r.compareSound(t, "whole", must(r.codec.Decode(t.Context(), r.codes)), "waveform", tolerance)
	two := pipeline.Codes{r.codes[0][:20], r.codes[1][:20]}
	r.compareSound(t, "two codebooks", must(r.codec.Decode(t.Context(), two)), "waveform_of_two", tolerance)
}

// checkOnePass runs the model itself, without a stream.
func (r *codecReference) checkOnePass(t *testing.T, name string, tolerance float64) {
	checkpoint := must(loader.Open(t.Context(), name))
	defer checkpoint.Close()
	config, dev := must(mimi.ParseConfig(must(checkpoint.Config(t.Context())))), r.codec.Device()
	model := must(nn.Load(must(checkpoint.Weights(t.Context())), dev, func(p nn.Params) *mimi.Model { return mimi.Load(p, config) }))

	codes := model.Encode(tensor.FromSlice(dev, r.sound), len(r.codes), nil)
	r.compareCodes(t, "one pass", slices.Collect(slices.Chunk(tensor.ToSlice[int](codes), codes.Dim(1))), len(r.codes))
	sound := model.Decode(r.recorded["codes"].ToDevice(dev), nil)
	r.compareSound(t, "one pass", tensor.ToSlice[float32](sound), "waveform", tolerance)
}

// checkStreamed feeds pieces of about the given numbers of frames. Those of sound do not end where frames do.
func (r *codecReference) checkStreamed(t *testing.T, tolerance float64, frames func() int) {
	encoder, codes := must(r.codec.NewEncoder()), make(pipeline.Codes, len(r.codes))
	collect := func(piece pipeline.Codes) {
		for book := range codes {
			codes[book] = append(codes[book], piece[book]...)
		}
	}
	for left := r.sound; len(left) > 0; {
		n := min(len(left), frames()*(r.codec.Info().FrameSize-1))
		collect(must(encoder.Encode(t.Context(), left[:n])))
		left = left[n:]
	}
	collect(must(encoder.Flush(t.Context())))
	r.compareCodes(t, "streamed", codes, len(r.codes))

	decoder := r.codec.NewDecoder()
	var sound []float32
	for start, end := 0, 0; start < r.codes.Frames(); start = end {
		end = min(start+frames(), r.codes.Frames())
		var piece pipeline.Codes
		for _, row := range r.codes {
			piece = append(piece, row[start:end])
		}
		sound = append(sound, must(decoder.Decode(t.Context(), piece))...)
	}
	r.compareSound(t, "streamed", sound, "waveform", tolerance)
}

// BenchmarkRealMimi reports seconds of sound a second, whole and a frame at a time.
func BenchmarkRealMimi(b *testing.B) {
	if os.Getenv("WICK_TEST_REAL") != "1" {
		b.Skip("set WICK_TEST_REAL=1 to measure with models from the hub")
	}
	const seconds = 12
	ctx := b.Context()
	codec := must(pipeline.OpenCodec(ctx, "kyutai/mimi"))
	defer codec.Close()
	info := codec.Info()
	sound := codecVoice(seconds * info.SampleRate)
	codes := must(codec.Encode(ctx, audio.FromSamples(sound, info.SampleRate)))
	measure := func(name string, run func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(seconds*b.N)/b.Elapsed().Seconds(), "x-real-time")
		})
	}
	measure("encode", func() { must(codec.Encode(ctx, audio.FromSamples(sound, info.SampleRate))) })
	measure("decode", func() { must(codec.Decode(ctx, codes)) })
	measure("encode-frames", func() {
		encoder := must(codec.NewEncoder())
		for frame := range slices.Chunk(sound, info.FrameSize) {
			must(encoder.Encode(ctx, frame))
		}
	})
	measure("decode-frames", func() {
		decoder := codec.NewDecoder()
		for frame := range codes.Chunks(1) {
			must(decoder.Decode(ctx, frame))
		}
	})
}
