package speech

import "math"

// Whisper invents words for silence, hiss and hum ("you", "Thank you."), and cannot date speech that starts late in
// a window. Such sound is steady, whereas speech at any volume swings from syllable to syllable, so it is told apart
// by that and never reaches the model.
const (
	blockFrames = 10 // features are averaged over 0.1 s and an eighth of the bins, which calms noise
	binGroups   = 8
	edgeFrames  = 2           // at each end, where a frame reaches past the sound
	steadySwing = 8 * decibel // noise stays within about 6
	leastBlocks = 5           // a shorter sound may be one vowel

	longPause = 2 * SampleRate // shorter ones are left to the model
	leadIn    = SampleRate / 2 // kept of a pause, in case speech starts softly
)

// pauseUntil returns the sample, between from and to, up to which a window surely holds no speech.
func (r *Recognizer) pauseUntil(features []float32, from, to int) int {
	return max(r.steadyUntil(features, from, to), r.tonesUntil(features, from, to))
}

// steadyUntil returns the sample, between from and to, up to which a window's sound stays as it is at from.
func (r *Recognizer) steadyUntil(features []float32, from, to int) int {
	bins, frames := r.info.MelBins, r.info.Frames
	var lowest, highest [binGroups]float64
	for g := range binGroups {
		lowest[g], highest[g] = math.Inf(1), math.Inf(-1)
	}
	blocks := ((to-from)/Hop - 2*edgeFrames) / blockFrames
	for block := range blocks {
		start := from/Hop + edgeFrames + block*blockFrames
		for g := range binGroups {
			first, last, sum := g*bins/binGroups, (g+1)*bins/binGroups, float32(0)
			for bin := first; bin < last; bin++ {
				for _, v := range features[bin*frames+start:][:blockFrames] {
					sum += v
				}
			}
			level := float64(sum) / float64((last-first)*blockFrames)
			lowest[g], highest[g] = min(lowest[g], level), max(highest[g], level)
			if highest[g]-lowest[g] > steadySwing {
				return start * Hop
			}
		}
	}
	if blocks < leastBlocks {
		return from
	}
	return to
}
