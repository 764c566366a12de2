package mp3

import (
	"math"
	"slices"
	"sync"
)

// A channel holds one granule's spectrum and what carries over to the next.
type channel struct {
	spectrum [lines]float32
	bands    []band
	scales   [39]int // by band
	widths   [39]int // the bits that each was read from
	overlap  [subbands][slots]float32
}

// readSpectrum decodes the granule at r, and leaves r at the next.
func (c *channel) readSpectrum(h header, g *granule, r *bitReader) {
	end := r.at + g.bits
	clear(c.spectrum[:])
	c.bands = g.appendBands(c.bands[:0])
	if r.at >= 0 {
		c.readScales(g, r)
		c.readLines(g, r, end)
		c.scale(g, h.midSide)
	}
	r.at = end
}

func (c *channel) readScales(g *granule, r *bitReader) {
	i := 0
	for run, count := range g.scaleCounts {
		for range count {
			if !g.scaleShared[run] {
				c.scales[i], c.widths[i] = r.read(g.scaleWidths[run]), g.scaleWidths[run]
			}
			i++
		}
	}
	clear(c.scales[i:])
}

// magnitudes holds each coded value to the power of 4/3.
var magnitudes = sync.OnceValue(func() []float32 {
	m := make([]float32, 15+1<<13)
	for i := range m {
		m[i] = float32(float64(i) * math.Cbrt(float64(i)))
	}
	return m
})

func (c *channel) readLines(g *granule, r *bitReader, end int) {
	tables, magnitudes := huffmanTables(), magnitudes()
	signed := func(v, escape int) float32 {
		if v == 15 {
			v += r.read(escape)
		}
		if v != 0 && r.flag() {
			return -magnitudes[v]
		}
		return magnitudes[v]
	}
	i := 0
	for region, number := range g.tables {
		for ; i < min(g.regionEnds[region], 2*g.pairs); i += 2 {
			if t := tables[number]; t != nil && r.at < end {
				pair := t.read(r)
				c.spectrum[i] = signed(pair>>4, escapeBits[number])
				c.spectrum[i+1] = signed(pair&15, escapeBits[number])
			}
		}
	}
	for ; i < lines && r.at < end; i += 4 {
		v := tables[g.quadTable].read(r)
		quad := [4]float32{signed(v>>3, 0), signed(v>>2&1, 0), signed(v>>1&1, 0), signed(v&1, 0)}
		if r.at <= end { // otherwise it was padding
			copy(c.spectrum[i:], quad[:])
		}
	}
}

// scale applies each band's gain. With mid and side it folds in the 1/√2 of their sum and difference.
func (c *channel) scale(g *granule, midSide bool) {
	for i, b := range c.bands {
		quarters, scale := g.gain-210, c.scales[i] // the gain is in quarter-powers of two
		if b.window != longWindow {
			quarters -= 8 * g.windowGain[b.window]
		} else if g.preemphasis {
			scale += preemphasis[i]
		}
		if midSide {
			quarters -= 2
		}
		gain := float32(math.Exp2(float64(quarters-scale<<g.scaleShift) / 4))
		for j := b.from; j < b.to; j++ {
			c.spectrum[j] *= gain
		}
	}
}

// separate turns a joint-stereo pair into left and right; g is the right channel's granule.
func separate(h header, g *granule, left, right *channel) {
	// Intensity coding covers the bands above the last in which the right channel has sound, window by window.
	var sounded [longWindow + 1]bool
	for i, b := range slices.Backward(right.bands) {
		l, r := left.spectrum[b.from:b.to], right.spectrum[b.from:b.to]
		if h.intensity && slices.ContainsFunc(r, func(v float32) bool { return v != 0 }) {
			sounded[b.window], sounded[longWindow] = true, true
		}
		if h.intensity && !sounded[b.window] {
			if toLeft, toRight, ok := right.pan(h, g, i); ok {
				for j, v := range l {
					l[j], r[j] = v*toLeft, v*toRight
				}
				continue
			}
		}
		if h.midSide {
			for j, mid := range l {
				l[j], r[j] = mid+r[j], mid-r[j]
			}
		}
	}
}

// pan returns the gains that band i's intensity position stands for, unless it is the mark for "not intensity".
func (c *channel) pan(h header, g *granule, i int) (toLeft, toRight float32, ok bool) {
	windows := 3
	if c.bands[i].window == longWindow {
		windows = 1
	}
	if i+windows >= len(c.bands) { // the top band has no position of its own
		i -= windows
	}
	position := c.scales[i]
	l, r := 1.0, 1.0
	if h.mpeg1 {
		sin, cos := math.Sincos(float64(position) * math.Pi / 12)
		l, r, ok = sin/(sin+cos), cos/(sin+cos), position < 7
	} else {
		ok = position == 0 || position != 1<<c.widths[i]-1
		if fade := math.Exp2(-float64((position+1)/2*g.intensityStep) / 4); position%2 == 1 {
			l = fade
		} else {
			r = fade
		}
	}
	if h.midSide { // undo what scale folded in
		l, r = l*math.Sqrt2, r*math.Sqrt2
	}
	return float32(l), float32(r), ok
}
