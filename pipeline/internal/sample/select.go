package sample

import (
	"cmp"
	"slices"
)

// Token is an id with its logit or weight.
type Token struct {
	ID    int
	Value float32
}

// Top returns the k largest values, largest first and the lower id first among equals. It reuses the given slice.
func Top(top []Token, values []float32, k int) []Token {
	top = top[:0]
	if k == 0 {
		return top
	}
	// Gather up to twice k, then prune and raise the bar. Soon almost every value fails one comparison.
	prune := func() {
		slices.SortFunc(top, func(a, b Token) int { return cmp.Or(cmp.Compare(b.Value, a.Value), a.ID-b.ID) })
		top = top[:min(k, len(top))]
	}
	bar := negativeInfinity
	for id := firstAbove(values, 0, bar); id < len(values); id = firstAbove(values, id+1, bar) {
		if top = append(top, Token{id, values[id]}); len(top) == 2*k {
			prune()
			bar = top[k-1].Value
		}
	}
	prune()
	return top
}

// firstAbove returns the first index from start whose value exceeds the bar, or len(values).
func firstAbove(values []float32, start int, bar float32) int {
	for ; start+4 <= len(values); start += 4 {
		if v := values[start : start+4 : start+4]; v[0] > bar || v[1] > bar || v[2] > bar || v[3] > bar {
			break
		}
	}
	for start < len(values) && values[start] <= bar {
		start++
	}
	return start
}

// atLeast appends the weights that are not below the lightest.
func atLeast(dst []Token, weights []float32, lightest float32) []Token {
	bar := below(lightest)
	for id := firstAbove(weights, 0, bar); id < len(weights); id = firstAbove(weights, id+1, bar) {
		dst = append(dst, Token{id, weights[id]})
	}
	return dst
}

// nucleusEdge returns the largest weight w such that the weights from w up add up to the given mass, or the
// smallest weight if there is none. It reorders the weights.
func nucleusEdge(weights []float32, mass float64) float32 {
	return quickselect(weights, mass, func(w float32) float64 { return float64(w) })
}

// kthLargest returns the k-th largest value, and reorders the values.
func kthLargest(values []float32, k int) float32 {
	return quickselect(values, float64(k), func(float32) float64 { return 1 })
}

func quickselect(weights []float32, mass float64, massOf func(float32) float64) float32 {
	for {
		pivot := weights[len(weights)/2]
		heavier, lighter, heavierMass := 0, len(weights), 0.0 // weights[heavier:lighter] will equal the pivot
		for i := 0; i < lighter; {
			switch w := weights[i]; {
			case w > pivot:
				weights[i], weights[heavier] = weights[heavier], w
				heavierMass += massOf(w)
				heavier++
				i++
			case w < pivot:
				lighter--
				weights[i], weights[lighter] = weights[lighter], w
			default:
				i++
			}
		}
		if heavier > 0 && heavierMass >= mass {
			weights = weights[:heavier]
			continue
		}
		mass -= heavierMass + float64(lighter-heavier)*massOf(pivot)
		if mass <= 0 || lighter == len(weights) {
			return pivot
		}
		weights = weights[lighter:]
	}
}

// locate returns the index at which the running sum of the weights passes a point. Its weight is never zero.
func locate(weights []float32, point float64) int {
	start := 0
	for ; start+8 <= len(weights); start += 8 { // Sums of eight do not wait for each other.
		w := weights[start : start+8 : start+8]
		sum := float64(((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7])))
		if point < sum {
			break
		}
		point -= sum
	}
	for i := start; i < len(weights); i++ {
		if point -= float64(weights[i]); point < 0 {
			return i
		}
	}
	return argMax(weights) // Rounding left the point just past the end.
}
