package audio

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

// voice returns 4 s of speech at 16 kHz.
func voice(t *testing.T) []float32 {
	_, samples := decodeAll(t, fixture(t, "../../tests/testdata/whisper/en.mp3"))
	return samples[:4*16000]
}

// downmixOf reads a WAV file of floats whose frame at each instant is given.
func downmixOf(t *testing.T, length int, frameAt func(i int) []float32) (mixed []float32, frames [][]float32) {
	for i := range length {
		frames = append(frames, frameAt(i))
	}
	channels := uint16(len(frames[0]))
	data, _ := binary.Append(nil, binary.LittleEndian, slices.Concat(frames...))
	_, mixed = decodeAll(t, riff(formatChunk(wavFloat, channels, 16000, 4*channels, 32), chunk("data", uint32(len(data)), string(data))))
	return mixed, frames
}

// gainOf returns how much of the voice is in mixed, and the share of mixed's power that this explains.
func gainOf(mixed, voice []float32) (gain, share float64) {
	var both, ofVoice, ofMix float64
	for i, v := range voice {
		both, ofVoice, ofMix = both+float64(v*mixed[i]), ofVoice+float64(v*v), ofMix+float64(mixed[i]*mixed[i])
	}
	return math.Abs(both / ofVoice), both * both / ofVoice / ofMix
}

func TestChannelsThatWouldCancelAreKept(t *testing.T) {
	v, random := voice(t), rand.New(rand.NewPCG(1, 2))
	hiss := func() float32 { return 0.01 * float32(random.NormFloat64()) }
	hum := func(i int) float32 { return 0.1 + 0.03*float32(math.Sin(2*math.Pi*50*float64(i)/16000)) }
	for name, c := range map[string]struct {
		frameAt func(i int) []float32
		gain    float64
	}{
		"right = -left":  {func(i int) []float32 { return []float32{v[i], -v[i]} }, 1},
		"unequal levels": {func(i int) []float32 { return []float32{-0.7 * v[i], v[i]} }, 0.85},
		"a sample late":  {func(i int) []float32 { return []float32{v[i], -v[max(i-1, 0)]} }, 0.97},
		"with hiss":      {func(i int) []float32 { return []float32{v[i] + hiss(), -v[i] + hiss()} }, 1},
		"with hum":       {func(i int) []float32 { return []float32{v[i] + hum(i), -v[i] + hum(i)} }, 1},
		"three channels": {func(i int) []float32 { return []float32{v[i], -v[i] / 2, -v[i] / 2} }, 2. / 3},
		"two pairs":      {func(i int) []float32 { return []float32{v[i], v[i], -v[i], -v[i]} }, 1},
		"two of six":     {func(i int) []float32 { return []float32{hiss() / 9, 0, 0, 0, v[i], -v[i]} }, 1. / 3},
	} {
		mixed, _ := downmixOf(t, len(v), c.frameAt)
		if gain, share := gainOf(mixed, v); math.Abs(gain-c.gain) > 0.03 || share < 0.9 {
			t.Errorf("%s: the voice has a gain of %.2f and is %.2f of the mix; want a gain of %.2f", name, gain, share, c.gain)
		}
	}
}

func TestPolarityMayChangeMidway(t *testing.T) {
	v := voice(t)
	mixed, _ := downmixOf(t, 4*len(v), func(i int) []float32 {
		return []float32{v[i%len(v)], v[i%len(v)] * float32(1-i/len(v)%2*2)}
	})
	for part := range slices.Chunk(mixed, len(v)) {
		if gain, _ := gainOf(part, v); gain < 0.99 {
			t.Errorf("the voice has a gain of %.2f", gain)
		}
	}
}

func TestOrdinaryStereoIsItsMean(t *testing.T) {
	v, random := voice(t), rand.New(rand.NewPCG(1, 2))
	cases := map[string]func(i int) []float32{
		"one side":     func(i int) []float32 { return []float32{0, v[i]} },
		"two speakers": func(i int) []float32 { return []float32{v[i], v[len(v)-1-i]} },
		"noise":        func(int) []float32 { return []float32{random.Float32() - 0.5, random.Float32() - 0.5} },
		"widened":      func(i int) []float32 { return []float32{v[i], -0.3 * v[i]} },
	}
	for delay := 1; delay <= 48; delay++ { // microphones up to a metre apart
		cases["spaced by "+strconv.Itoa(delay)] = func(i int) []float32 { return []float32{v[i], v[max(i-delay, 0)]} }
	}
	for name, frameAt := range cases {
		mixed, frames := downmixOf(t, len(v), frameAt)
		if !slices.EqualFunc(mixed, frames, func(m float32, f []float32) bool { return m == (f[0]+f[1])/2 }) {
			t.Errorf("%s: the samples are not the mean", name)
		}
	}
}
