package audio

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func tone(hertz float64, rate, length int) []float32 {
	samples := make([]float32, length)
	for i := range samples {
		samples[i] = float32(math.Sin(2 * math.Pi * hertz * float64(i) / float64(rate)))
	}
	return samples
}

func resampled(t testing.TB, s Stream, rate int) []float32 {
	t.Helper()
	s, err := Resample(s, rate)
	if err != nil {
		t.Fatal(err)
	}
	samples, err := ReadAll(s)
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

// A tone in the pass band must come out as the same tone sampled at the new rate, and one above it as silence.
func TestResampleIsBandLimited(t *testing.T) {
	for _, rates := range [][2]int{
		{8000, 16000}, {11025, 16000}, {22050, 16000}, {44100, 16000}, {48000, 16000}, {16000, 24000}, {44100, 24000},
		{44101, 16000}, {7919, 16000}, {192000, 8000},
	} {
		from, to := rates[0], rates[1]
		for _, share := range []float64{0.01, 0.5, 0.9, 1.001, 1.1, 1.3} {
			hertz := share * float64(min(from, to)) / 2
			if hertz > float64(from)/2 {
				continue
			}
			got := resampled(t, FromSamples(tone(hertz, from, from/10), from), to)
			want := make([]float32, len(got))
			if share < 1 {
				want = tone(hertz, to, len(got))
			}
			for i := len(got) / 4; i < len(got)*3/4; i++ {
				if decibels := 20 * math.Log10(math.Abs(float64(got[i]-want[i]))); !(decibels < -85) {
					t.Errorf("%.0f Hz from %d to %d: sample %d is off by %.0f dB", hertz, from, to, i, decibels)
					break
				}
			}
		}
	}
}

func TestResampleLengthAndPieces(t *testing.T) {
	for _, rates := range [][2]int{{44100, 16000}, {8000, 16000}, {48000, 16000}, {768000, 1000}, {1000, 48000}} {
		for _, length := range []int{0, 1, 2, 3, 440, 441, 442, 9001} {
			from, to := rates[0], rates[1]
			in := tone(300, from, length)
			whole := resampled(t, FromSamples(in, from), to)
			if want := (length*to + from - 1) / from; len(whole) != want {
				t.Errorf("%d samples from %d to %d Hz: got %d, want %d", length, from, to, len(whole), want)
			}
			if !slices.Equal(resampled(t, dribble{FromSamples(in, from)}, to), whole) {
				t.Errorf("%d samples from %d to %d Hz: small pieces give another result", length, from, to)
			}
		}
	}
}

func TestResampleRefusesAbsurdRates(t *testing.T) {
	for _, rates := range [][2]int{{0, 16000}, {16000, -1}, {1 << 30, 16000}} {
		if _, err := Resample(FromSamples(nil, rates[0]), rates[1]); err == nil {
			t.Errorf("%v was accepted", rates)
		}
	}
}

func BenchmarkResampleTenSeconds(b *testing.B) {
	for _, from := range []int{8000, 44100, 48000} {
		in := tone(440, from, 10*from)
		b.Run(fmt.Sprint(from), func(b *testing.B) {
			for b.Loop() {
				resampled(b, FromSamples(in, from), 16000)
			}
		})
	}
}
