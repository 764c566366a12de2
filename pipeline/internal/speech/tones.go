package speech

import (
	"cmp"
	"math"
	"slices"
)

// A telephone's ring and busy tones are no steadier than speech, but no voice is so narrow and so level.
const (
	decibel = 1.0 / 40 // in the features' units

	toneDepth = 30 * decibel // a tone has few bins within this of its peak
	toneBins  = 7            // one in so many, at most
	toneSwing = 1.5 * decibel
	toneRun   = 3  // blocks in a row; a shorter tone may be a syllable
	toneTotal = 10 // blocks in all
	toneGap   = 50 // blocks before the first
)

// A block describes a tenth of a second.
type block struct {
	levels  [binGroups]float32 // medians over its frames, which ignore the click of a tone's edge
	peakBin int
	peak    float32
	narrow  bool
}

func (r *Recognizer) blockAt(features []float32, start int) (b block) {
	bins := r.info.MelBins
	means := make([]float32, bins)
	for g := range binGroups {
		var frames [blockFrames]float32
		first, last := g*bins/binGroups, (g+1)*bins/binGroups
		for bin := first; bin < last; bin++ {
			for i, v := range features[bin*r.info.Frames+start:][:blockFrames] {
				frames[i] += v / float32(last-first)
				means[bin] += v / blockFrames
			}
		}
		slices.Sort(frames[:])
		b.levels[g] = frames[blockFrames/2-1]
	}
	b.peak = slices.Max(means)
	b.peakBin = slices.Index(means, b.peak)
	b.narrow = len(slices.DeleteFunc(means, func(v float32) bool { return v < b.peak-toneDepth })) <= bins/toneBins
	return b
}

func (b block) hasToneOf(other block) bool {
	near := max(b.peakBin-other.peakBin, other.peakBin-b.peakBin) <= 1
	return b.narrow && near && math.Abs(float64(b.peak-other.peak)) <= toneSwing
}

// tonesUntil returns the sample, between from and to, up to which a window holds nothing but one tone, off and on.
func (r *Recognizer) tonesUntil(features []float32, from, to int) int {
	firstFrame := from/Hop + edgeFrames
	blocks := make([]block, max(((to-from)/Hop-2*edgeFrames)/blockFrames, 0))
	for i := range blocks {
		blocks[i] = r.blockAt(features, firstFrame+i*blockFrames)
	}
	for i := range min(len(blocks)-toneRun, toneGap) {
		tone := blocks[i]
		if len(withToneOf(tone, blocks[i:i+toneRun])) < toneRun {
			continue
		}
		end := firstAbove(withToneOf(tone, blocks), blocks)
		switch {
		case len(withToneOf(tone, blocks[:end])) < toneTotal:
			return from
		case end == len(blocks):
			return to
		}
		return (firstFrame + end*blockFrames) * Hop
	}
	return from
}

func withToneOf(tone block, blocks []block) []block {
	return slices.DeleteFunc(slices.Clone(blocks), func(b block) bool { return !b.hasToneOf(tone) })
}

// firstAbove returns the first of the blocks that stands out anywhere from the tones, or else their number.
func firstAbove(tones, blocks []block) int {
	end := len(blocks)
	for g := range binGroups {
		slices.SortFunc(tones, func(a, b block) int { return cmp.Compare(a.levels[g], b.levels[g]) })
		ceiling := tones[len(tones)/4].levels[g] + steadySwing // low among them, since some may have speech beneath
		if i := slices.IndexFunc(blocks[:end], func(b block) bool { return b.levels[g] > ceiling }); i >= 0 {
			end = i
		}
	}
	return end
}
