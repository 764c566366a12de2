package audio

import (
	"math"
	"slices"
)

// The mean of a recording's channels is silent if one of two was wired backwards. So each moment is checked, and one
// that calls for other signs is decided together with the sound that follows it.
const (
	momentsPerSecond = 50
	decidingMoments  = 2 * momentsPerSecond
	leastMoments     = momentsPerSecond / 4 // that must cancel: any stereo may do so for one vowel
	maxHeldSamples   = 1 << 20

	cancelling = 8   // the factor of power that a mix must lose, 9 dB, to be given up
	tolerable  = 2   // the factor that the mean may lose and be taken up again
	rumbleHz   = 200 // below it, an offset or hum that the channels share could hide that the speech cancels
)

// A downmix is the mean of a sound's channels, with those inverted that would cancel the rest.
type downmix struct {
	next       func() (block, error)
	sampleRate int
	waiting    block // decoded, and not yet held
	err        error // from next

	mean, weights []float32 // for each channel: the plain mean's, and those in use
	started       bool      // some sound has been mixed with these channels

	held, filtered []float32 // interleaved: the sound being decided on, and the same without rumble
	mixed, ready   []float32 // ready is what is left of mixed
}

func (d *downmix) read(samples []float32) (int, error) {
	for len(d.ready) == 0 {
		switch {
		case len(d.waiting.samples) > 0:
			d.mix()
		case d.err != nil:
			return 0, d.err
		default:
			d.waiting, d.err = d.next()
		}
	}
	n := copy(samples, d.ready)
	d.ready = d.ready[n:]
	return n, nil
}

// mix makes some of the waiting sound ready.
func (d *downmix) mix() {
	channels := d.waiting.channels
	if channels == 1 {
		d.ready, d.waiting.samples = d.waiting.samples, nil
		return
	}
	if channels != len(d.mean) {
		d.mean = slices.Repeat([]float32{1 / float32(channels)}, channels)
		d.weights, d.started = d.mean, false
	}
	moment := channels * min(d.sampleRate/momentsPerSecond, maxHeldSamples/decidingMoments/channels)
	d.held = d.held[:0]
	if weights := d.choose(d.hold(moment)); !slices.Equal(weights, d.weights) {
		d.weights = d.decide(d.hold(decidingMoments*moment), moment)
	}
	d.mixed = d.mixed[:0]
	for frame := range slices.Chunk(d.held, channels) {
		d.mixed = append(d.mixed, weightedSum(frame, d.weights))
	}
	d.ready, d.started = d.mixed, true
}

// hold gathers sound until it has size samples, or it ends, or its channels change. It returns it without rumble.
func (d *downmix) hold(size int) []float32 {
	channels := len(d.mean)
	d.held = slices.Grow(d.held, size-len(d.held))
	for len(d.held) < size && d.err == nil && d.waiting.channels == channels {
		n := min(len(d.waiting.samples), size-len(d.held))
		d.held, d.waiting.samples = append(d.held, d.waiting.samples[:n]...), d.waiting.samples[n:]
		if len(d.held) < size {
			d.waiting, d.err = d.next()
		}
	}
	d.filtered = slices.Grow(d.filtered[:0], len(d.held))[:len(d.held)]
	pace := float32(1 - math.Exp(-2*math.Pi*rumbleHz/float64(d.sampleRate)))
	for c := range channels {
		rumble := d.held[c]
		for i := c; i < len(d.held); i += channels {
			d.filtered[i] = d.held[i] - rumble
			rumble += pace*d.filtered[i] + 1e-20 // so that silence does not decay into slow, subnormal numbers
		}
	}
	return d.filtered
}

// decide is choose for a long stretch. It inverts no channel for a few moments' sake, unless they are the whole sound.
func (d *downmix) decide(sound []float32, moment int) []float32 {
	weights, lost := d.choose(sound), 0
	if slices.Equal(weights, d.mean) {
		return d.mean
	}
	for part := range slices.Chunk(sound, moment) {
		if cancelling*power(part, d.weights) < power(part, weights) {
			lost++
		}
	}
	if lost < leastMoments && (d.started || len(sound) == decidingMoments*moment) {
		return d.weights
	}
	return weights
}

// choose returns the weights that suit sound: the mean's if it can, or else those in use.
func (d *downmix) choose(sound []float32) []float32 {
	aligned := d.align(sound)
	if slices.Equal(aligned, d.mean) {
		return d.mean
	}
	switch best := power(sound, aligned); {
	case tolerable*power(sound, d.mean) >= best:
		return d.mean
	case cancelling*power(sound, d.weights) < best:
		return aligned
	}
	return d.weights
}

// align returns the mean's weights, signed so that every channel goes with the loudest. The first stays positive.
func (d *downmix) align(sound []float32) []float32 {
	channels := len(d.mean)
	product := func(a, b int) (sum float32) {
		for i := 0; i < len(sound); i += channels {
			sum += sound[i+a] * sound[i+b]
		}
		return sum
	}
	loudest, most := 0, float32(0)
	for c := range channels {
		if energy := product(c, c); energy > most {
			loudest, most = c, energy
		}
	}
	opposes := func(c int) bool { return c != loudest && product(c, loudest) < 0 }
	weights, first := slices.Clone(d.mean), opposes(0)
	for c := 1; c < channels; c++ {
		if opposes(c) != first {
			weights[c] = -weights[c]
		}
	}
	return weights
}

func power(sound, weights []float32) (sum float64) {
	for frame := range slices.Chunk(sound, len(weights)) {
		v := float64(weightedSum(frame, weights))
		sum += v * v
	}
	return sum
}

func weightedSum(frame, weights []float32) (sum float32) {
	for c, v := range frame {
		sum += weights[c] * v
	}
	return sum
}
