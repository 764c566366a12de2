package speech

import (
	"math"
	"slices"
)

// A stuck decoder may write one segment over and over at a natural pace. Only the sound tells that from a speaker who
// repeats: words that are said twice look alike in the features.
const (
	leastRepeats = 3
	minLikeness  = 0.5 // a correlation
	lagStep      = 2   // frames
)

// repeatsUnheard reports whether the text of several spans comes again while their sound does not.
func (w *window) repeatsUnheard(spans []span) bool {
	repeats, heard := 0, 0
	for i, s := range spans {
		text := w.text(s.tokens)
		next := slices.IndexFunc(spans[i+1:], func(later span) bool { return w.text(later.tokens) == text })
		if next < 0 {
			continue
		}
		if repeats++; w.comesAgain(s, spans[i+1+next].start-s.start) {
			heard++
		}
	}
	return repeats >= leastRepeats && 3*heard < 2*repeats
}

// comesAgain reports whether the sound of a span returns after about the given number of samples.
func (w *window) comesAgain(s span, after int) bool {
	start, length := s.start/Hop, (s.end-s.start)/Hop
	slack := min(after/2, SampleRate) / Hop // timestamps are rough
	for later := start + after/Hop - slack; later <= start+after/Hop+slack; later += lagStep {
		frames := min(length, w.held/Hop-later)
		if frames > length/2 && w.likeness(start, later, frames) >= minLikeness {
			return true
		}
	}
	return false
}

// likeness returns the correlation of two runs of frames, with each bin measured from its mean in the run.
func (w *window) likeness(first, second, frames int) float64 {
	var covariance, varianceA, varianceB float64
	for row := range slices.Chunk(w.features, w.info.Frames) {
		var sumA, sumB, sumAB, sumAA, sumBB float64
		for i := range frames {
			a, b := float64(row[first+i]), float64(row[second+i])
			sumA, sumB, sumAB, sumAA, sumBB = sumA+a, sumB+b, sumAB+a*b, sumAA+a*a, sumBB+b*b
		}
		n := float64(frames)
		covariance += sumAB - sumA*sumB/n
		varianceA += sumAA - sumA*sumA/n
		varianceB += sumBB - sumB*sumB/n
	}
	const flat = 1e-3 // keeps rounding errors from making silence like itself
	return covariance / math.Sqrt((varianceA+flat)*(varianceB+flat))
}
