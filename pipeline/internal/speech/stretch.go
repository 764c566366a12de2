package speech

import (
	"errors"
	"io"
	"slices"

	"github.com/wick/wick/audio"
)

// A stretch is up to a window of a recording. Unless it is open, its end is known before the model has heard it, so the
// sound after it can be heard at the same time.
type stretch struct {
	samples []float32 // a window, whose first held are sound that has still to be heard
	held    int
	pause   int  // the length of the pause at which it was cut, or 0
	open    bool // it gets one window, and the next stretch starts at that window's last timestamp

	heard []*attempt // and not yet passed on
}

// A cutter divides a recording into stretches.
type cutter struct {
	sound    audio.Stream
	atPauses bool

	samples []float32 // a window and one more, which tells whether the window is the last
	held    int
	waiting bool // for an open stretch to be heard
	ended   bool
	err     error // with which the sound ended early
}

// fill adds stretches to a queue until that many have sound left, as far as their starts are known.
func (c *cutter) fill(queue []*stretch, count int) []*stretch {
	for _, s := range queue {
		count -= min(s.held, 1)
	}
	for ; count > 0 && !c.waiting; count-- {
		if c.read(); c.held == 0 {
			break
		}
		queue = append(queue, c.cut())
	}
	return queue
}

func (c *cutter) read() {
	if c.ended {
		return
	}
	n, err := audio.Fill(c.sound, c.samples[c.held:])
	if c.held, c.ended = c.held+n, err != nil; !errors.Is(err, io.EOF) {
		c.err = err
	}
}

func (c *cutter) cut() *stretch {
	size := len(c.samples) - 1
	s := &stretch{samples: slices.Clone(c.samples[:size]), held: min(c.held, size), open: c.held > size}
	if s.open && c.atPauses {
		if start, end := bestPause(s.samples); end > start {
			s.held, s.open = max((start+end)/2, end-leadIn), false
			s.pause = s.held - start
		}
	}
	if c.waiting = s.open; !s.open {
		c.drop(s.held)
	}
	return s
}

func (c *cutter) drop(samples int) { c.held = copy(c.samples, c.samples[samples:c.held]) }

// advance moves a stretch past the sound that an attempt accounts for.
func (c *cutter) advance(s *stretch, a *attempt) {
	s.heard = append(s.heard, a)
	if s.held = copy(s.samples, s.samples[a.done:s.held]); s.open {
		s.held, c.waiting = 0, false
		c.drop(a.done)
	}
	if s.held == 0 {
		s.samples = nil // it may have to wait for those before it
	}
}

// What makes a pause fit to cut at.
const (
	quietPower  = 1.0 / 50       // of the window's mean, which is 17 dB below it
	leastPause  = SampleRate / 4 // longer than the silence within a word
	amplePause  = SampleRate     // a longer one is no surer to end a sentence
	latenessPay = 50             // a pause that is this many samples later is as good as one that is a sample longer
)

// bestPause returns a long and late pause in the last third of a window, or an empty one if there is none. It leaves
// out the last second, because the model takes speech that reaches it to be cut off, and does not write it.
func bestPause(samples []float32) (start, end int) {
	limit, best := quietPower*power(samples), 0
	from := len(samples) * 2 / 3 // where the pause in hand starts
	for at := from; at+timestampSamples <= len(samples)*29/30; {
		quiet := power(samples[at:at+timestampSamples]) <= limit
		if at += timestampSamples; !quiet {
			from = at
		}
		if worth := min(at-from, amplePause) + at/latenessPay; at-from >= leastPause && worth > best {
			start, end, best = from, at, worth
		}
	}
	return start, end
}

// power leaves out any constant offset.
func power(samples []float32) float64 {
	var sum, squares float64
	for _, v := range samples {
		sum, squares = sum+float64(v), squares+float64(v)*float64(v)
	}
	n := float64(len(samples))
	return squares/n - sum*sum/(n*n)
}
