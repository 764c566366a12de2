package audio

import (
	"encoding/json"
	"math"
	"testing"
)

func whisperLogMel(t testing.TB, bins int) *LogMel {
	t.Helper()
	m, err := NewLogMel(LogMelConfig{SampleRate: 16000, Window: 400, Hop: 160, Bins: bins})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestLogMelMatchesTransformers(t *testing.T) {
	var cases []struct {
		Bins, Length int
		Features     []float64
	}
	if err := json.Unmarshal(fixture(t, "logmel.json"), &cases); err != nil {
		t.Fatal(err)
	}
	_, sound := decodeAll(t, fixture(t, "16000.mp3"))
	for _, c := range cases {
		samples := make([]float32, c.Length)
		copy(samples, sound)
		got := whisperLogMel(t, c.Bins).Compute(samples)
		if len(got) != len(c.Features) {
			t.Fatalf("%d features, want %d", len(got), len(c.Features))
		}
		for i, want := range c.Features {
			if !(math.Abs(float64(got[i])-want) < 1e-4) {
				t.Fatalf("%d bins: feature %d is %v, want %v", c.Bins, i, got[i], want)
			}
		}
	}
}

func TestLogMelOfSilenceAndScraps(t *testing.T) {
	for _, length := range []int{0, 1, 159, 160, 199, 1000} {
		got := whisperLogMel(t, 80).Compute(make([]float32, length))
		if len(got) != length/160*80 {
			t.Errorf("%d samples give %d features", length, len(got))
		}
		for _, v := range got {
			if v != -1.5 {
				t.Fatalf("%d samples of silence give %v", length, v)
			}
		}
	}
	if _, err := NewLogMel(LogMelConfig{SampleRate: 16000, Window: 400, Bins: 80}); err == nil {
		t.Error("a hop of 0 was accepted")
	}
}

func BenchmarkLogMelThirtySeconds(b *testing.B) {
	m, samples := whisperLogMel(b, 80), tone(440, 16000, 30*16000)
	for b.Loop() {
		m.Compute(samples)
	}
}
