package attention

import (
	"math"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/vec"
)

// softmax is a softmax-weighted sum in progress, for each of some queries. Its weights are exp(score - peak),
// where peak is the greatest score so far, so it takes keys in any number of blocks.
type softmax struct {
	values        gemm.Matrix // the sums of weighted values
	peaks, totals []float32   // totals are the sums of the weights
}

func (s softmax) reset() {
	clear(s.values.Data)
	clear(s.totals)
	for i := range s.peaks {
		s.peaks[i] = -math.MaxFloat32
	}
}

// raise makes a query's peak at least the given one.
func (s softmax) raise(query int, peak float32) {
	if peak <= s.peaks[query] {
		return
	}
	if s.totals[query] != 0 {
		factor := float32(math.Exp(float64(s.peaks[query] - peak)))
		values := s.values.Row(query, s.values.Stride)
		vec.Scale(values, values, factor)
		s.totals[query] *= factor
	}
	s.peaks[query] = peak
}

// weigh turns scores into weights, for the caller to add the weighted values.
func (s softmax) weigh(query int, scores []float32) {
	s.raise(query, vec.Max(scores))
	s.totals[query] += vec.ExpSum(scores, scores, s.peaks[query])
}

func (s softmax) merge(other softmax) {
	for query := range s.peaks {
		s.raise(query, other.peaks[query])
		other.raise(query, s.peaks[query])
		s.totals[query] += other.totals[query]
	}
	vec.Add(s.values.Data, s.values.Data, other.values.Data)
}
