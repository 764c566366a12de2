package mp3

import (
	"math"
	"sync"
)

const (
	subbands = 32
	slots    = 18 // samples of each subband in a granule
)

type subbandSamples [slots][subbands]float32

// transforms holds the cosines and windows of the two filter banks.
type transforms struct {
	long        [slots][slots]float32 // outputs 9 to 26 of the inverse MDCT; the others mirror them
	short       [12][6]float32        // with the window applied
	windows     [4][2 * slots]float32 // by block type
	butterflies [8]struct{ cos, sin float32 }
	polyphase   [subbands][subbands / 2]float32
	window      [16][subbands]float32
}

var tables = sync.OnceValue(func() *transforms {
	t := new(transforms)
	cos := func(n, d int) float32 { return float32(math.Cos(math.Pi * float64(n) / float64(d))) }
	sine := func(i, length int) float32 { return cos(2*i+1-length, 2*length) }
	for i := range slots {
		for k := range slots {
			t.long[i][k] = cos((2*(i+9)+19)*(2*k+1), 72)
		}
	}
	for i := range 12 {
		for k := range 6 {
			t.short[i][k] = sine(i, 12) * cos((2*i+7)*(2*k+1), 24)
		}
	}
	for i := range 2 * slots {
		t.windows[0][i] = sine(i, 36)
		switch { // type 1 leads into short blocks, and type 3 is its mirror image
		case i < 18:
			t.windows[1][i] = sine(i, 36)
		case i < 24:
			t.windows[1][i] = 1
		case i < 30:
			t.windows[1][i] = sine(i-18, 12)
		}
		t.windows[3][35-i] = t.windows[1][i]
	}
	t.windows[shortBlocks] = t.windows[0] // for the long part of a mixed block
	for i, c := range aliasCoefficients {
		t.butterflies[i].cos, t.butterflies[i].sin = float32(1/math.Hypot(1, c)), float32(c/math.Hypot(1, c))
	}
	for m := range subbands {
		for k := range subbands / 2 {
			t.polyphase[m][k] = cos(m*(2*k+1), 64)
		}
	}
	for i := range 512 {
		v := halfWindow[min(i, 512-i)]
		if i > 256 && i%64 != 0 {
			v = -v
		}
		t.window[i/subbands][i%subbands] = float32(v) / 65536
	}
	return t
})

// toSubbands turns the spectrum into subband samples.
func (c *channel) toSubbands(out *subbandSamples, g *granule) {
	t, x := tables(), c.interleaveWindows()
	for edge := slots; edge < g.longLines; edge += slots {
		for i, b := range t.butterflies {
			below, above := x[edge-1-i], x[edge+i]
			x[edge-1-i], x[edge+i] = below*b.cos-above*b.sin, above*b.cos+below*b.sin
		}
	}
	for s := range subbands {
		var block [2 * slots]float32
		switch in := (*[slots]float32)(x[s*slots:]); {
		case *in == [slots]float32{}:
		case s*slots < g.longLines:
			t.inverseLong(&block, in, g.blockType)
		default:
			t.inverseShort(&block, in)
		}
		for i := range slots {
			v := block[i] + c.overlap[s][i]
			if s&i&1 == 1 { // odd subbands are mirrored in frequency
				v = -v
			}
			out[i][s] = v
		}
		c.overlap[s] = [slots]float32(block[slots:])
	}
}

// interleaveWindows returns the spectrum with each short line next to the same line of the other two windows.
func (c *channel) interleaveWindows() [lines]float32 {
	x := c.spectrum
	for _, b := range c.bands {
		if b.window != longWindow {
			start := b.from - b.window*(b.to-b.from)
			for i, v := range c.spectrum[b.from:b.to] {
				x[start+3*i+b.window] = v
			}
		}
	}
	return x
}

func (t *transforms) inverseLong(out *[2 * slots]float32, in *[slots]float32, blockType int) {
	for i := range 9 {
		var early, late float32
		for k, v := range in {
			early += v * t.long[i][k]
			late += v * t.long[9+i][k]
		}
		out[8-i], out[9+i], out[18+i], out[35-i] = -early, early, late, late
	}
	for i := range out {
		out[i] *= t.windows[blockType][i]
	}
}

func (t *transforms) inverseShort(out *[2 * slots]float32, in *[slots]float32) {
	for w := range 3 {
		for i := range t.short {
			for k, c := range &t.short[i] {
				out[6+6*w+i] += c * in[3*k+w]
			}
		}
	}
}

// A filterBank merges 32 subbands into one signal.
type filterBank struct {
	history [16][2][subbands]float32 // a ring of the latest slots' cosine transforms
	newest  int
}

// synthesize writes a granule's samples to out, stride apart.
func (f *filterBank) synthesize(out []float32, stride int, in *subbandSamples) {
	t := tables()
	for slot := range in {
		// Even cosines are symmetric about the middle subband and odd ones antisymmetric, which halves the work.
		var c [subbands + 1]float32
		for k := range subbands / 2 {
			a, b := in[slot][k], in[slot][subbands-1-k]
			for m := 0; m < subbands; m += 2 {
				c[m] += (a + b) * t.polyphase[m][k]
				c[m+1] += (a - b) * t.polyphase[m+1][k]
			}
		}
		f.newest = (f.newest + 15) % 16
		v := &f.history[f.newest]
		for i := range 16 {
			v[0][i], v[0][16+i], v[1][i], v[1][16+i] = c[16+i], -c[32-i], -c[16-i], -c[i]
		}
		var sum [subbands]float32
		for age := range t.window {
			past := &f.history[(f.newest+age)%16][age%2]
			for j, w := range &t.window[age] {
				sum[j] += w * past[j]
			}
		}
		for j, v := range &sum {
			out[(slot*subbands+j)*stride] = v
		}
	}
}
