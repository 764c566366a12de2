package cpu

import (
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/internal/backend"
)

func TestDepthwiseStepsEqualTheWholeSignal(t *testing.T) {
	const channels, length = 21, 75
	r, cpu := rand.New(rand.NewPCG(1, 1)), New(2)
	for taps := 1; taps <= 9; taps++ {
		x, bias := normals(r, channels*length), floatView(normals(r, channels), channels)
		weight := floatView(normals(r, channels*taps), channels, 1, taps)
		geometry := backend.Conv{Stride: 1, Dilation: 1, Groups: channels, PadLeft: taps - 1}
		whole, step := floatView(nil, 1, channels, length), floatView(nil, 1, channels, 1)
		cpu.Conv1d(whole, floatView(x, 1, channels, length), weight, bias, geometry)
		for at := range length {
			var recent []float32
			for channel := range channels {
				recent = append(recent, sample(make([]float32, taps), x[channel*length:][:length], at+1-taps, 1)...)
			}
			geometry.PadLeft = 0
			cpu.Conv1d(step, floatView(recent, 1, channels, taps), weight, bias, geometry)
			for channel, got := range floats(step) {
				if want := floats(whole)[channel*length+at]; got != want {
					t.Fatalf("with %d taps, position %d of channel %d is %v, not %v", taps, at, channel, got, want)
				}
			}
		}
	}
}

func BenchmarkDepthwiseConv1d(b *testing.B) {
	r, cpu := rand.New(rand.NewPCG(1, 1)), New(0)
	for _, c := range []struct {
		name                                string
		channels, length, taps, stride, pad int
	}{
		{"step", 6144, 4, 4, 1, 0},
		{"step of three taps", 6144, 3, 3, 1, 0},
		{"draft", 6144, 7, 4, 1, 0},
		{"chunk", 6144, 19, 4, 1, 0},
		{"short prompt", 6144, 67, 4, 1, 0},
		{"prompt", 6144, 512, 4, 1, 3},
		{"conformer", 512, 500, 31, 1, 15},
		{"strided", 256, 16000, 5, 2, 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			x := floatView(normals(r, c.channels*c.length), 1, c.channels, c.length)
			weight := floatView(normals(r, c.channels*c.taps), c.channels, 1, c.taps)
			bias := floatView(normals(r, c.channels), c.channels)
			dst := floatView(nil, 1, c.channels, (c.length+2*c.pad-c.taps)/c.stride+1)
			geometry := backend.Conv{Stride: c.stride, Dilation: 1, Groups: c.channels, PadLeft: c.pad}
			for b.Loop() {
				cpu.Conv1d(dst, x, weight, bias, geometry)
			}
		})
	}
}
