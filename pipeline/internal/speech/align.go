package speech

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Some heads of the decoder look at the sound of the token that they are about to write. Their attention, smoothed,
// scores each token against each 20 ms of the window, and the best path through those scores dates the tokens.

const usualFilterWidth, maxFilterWidth = 7, 99

// CheckAlignment says why the model cannot time words, if it cannot.
func (r *Recognizer) CheckAlignment() error {
	model, ok := r.Model.(models.SpeechAligner)
	if !ok {
		return errors.New("the model does not implement models.SpeechAligner")
	}
	if width := r.filterWidth(); width < 1 || width > maxFilterWidth || width%2 == 0 {
		return fmt.Errorf("median_filter_width is %d, and must be an odd number from 1 to %d", width, maxFilterWidth)
	}
	layers, heads := model.DecoderHeads()
	for _, head := range r.alignmentHeads(model) {
		if head[0] < 0 || head[0] >= layers || head[1] < 0 || head[1] >= heads {
			return fmt.Errorf("alignment_heads names head %d of layer %d, but the decoder has %d layers of %d; "+
				"remove the key from a copy of the model", head[1], head[0], layers, heads)
		}
	}
	return nil
}

func (r *Recognizer) filterWidth() int { return valueOr(r.Rules.FilterWidth, usualFilterWidth) }

// alignmentHeads returns the checkpoint's or else, as OpenAI's program does, all in the decoder's second half.
func (r *Recognizer) alignmentHeads(model models.SpeechAligner) (all [][2]int) {
	if len(r.Rules.AlignmentHeads) > 0 {
		return r.Rules.AlignmentHeads
	}
	layers, heads := model.DecoderHeads()
	for i := layers / 2 * heads; i < layers*heads; i++ {
		all = append(all, [2]int{i / heads, i % heads})
	}
	return all
}

// tokenEnds returns the sample at which each of an attempt's tokens ends and the next begins, as transformers does.
func (w *window) tokenEnds(a *attempt) []int {
	read := a.tokens
	if a.cut && len(read) > 1 {
		read = read[:len(read)-1] // the decoder never read the last
	}
	prompt, _ := w.prompt(a.language)
	ids, model := slices.Concat(prompt, read), w.Model.(models.SpeechAligner)
	frames := max((w.held+Hop-1)/timestampSamples, 1)

	scores := make([]float32, len(read)*frames)
	var weights []float32
	w.cache.Truncate(0)
	seq := nn.Sequence{Tokens: len(ids), Cache: w.cache, Memory: w.memory}
	model.CrossAttention(tensor.FromSlice(w.Device, ids), seq, w.alignmentHeads(model), func(head *tensor.Tensor) {
		weights = tensor.AppendTo(weights[:0], head.Narrow(0, len(prompt), len(read)).Narrow(1, 0, frames))
		standardizeColumns(weights, frames)
		for at := 0; at < len(scores); at += frames {
			addMedians(scores[at:at+frames], weights[at:at+frames], w.filterWidth())
		}
	})

	entries, ends := warp(scores, frames), make([]int, len(a.tokens))
	for i := range ends {
		ends[i] = entries[min(i, len(entries)-1)] * timestampSamples
	}
	return ends
}

// standardizeColumns gives each column of a matrix a mean of 0 and, unless it is constant, a deviation of 1.
func standardizeColumns(matrix []float32, columns int) {
	rows := float64(len(matrix) / columns)
	means, scales := make([]float64, columns), make([]float64, columns)
	for row := range slices.Chunk(matrix, columns) {
		for j, v := range row {
			means[j] += float64(v) / rows
		}
	}
	for row := range slices.Chunk(matrix, columns) {
		for j, v := range row {
			scales[j] += (float64(v) - means[j]) * (float64(v) - means[j])
		}
	}
	for j, squares := range scales {
		scales[j] = 1 / math.Sqrt(cmp.Or(squares, 1)/rows)
	}
	for row := range slices.Chunk(matrix, columns) {
		for j, v := range row {
			row[j] = float32((float64(v) - means[j]) * scales[j])
		}
	}
}

// addMedians adds to each sum the median of the values around its place, which are reflected at their ends.
func addMedians(sums, values []float32, width int) {
	reach, last := width/2, len(values)-1
	if reach > last {
		reach = 0
	}
	at := func(i int) float32 { return values[min(max(i, -i), 2*last-i)] }
	sorted := make([]float32, 2*reach+1)
	for i := range sorted {
		sorted[i] = at(i - reach)
	}
	slices.Sort(sorted)
	for i := range last {
		sums[i] += sorted[reach]
		replaceSorted(sorted, at(i-reach), at(i+reach+1))
	}
	sums[last] += sorted[reach]
}

func replaceSorted(sorted []float32, leaving, entering float32) {
	i := max(slices.Index(sorted, leaving), 0) // a NaN is never found
	for ; i > 0 && sorted[i-1] > entering; i-- {
		sorted[i] = sorted[i-1]
	}
	for ; i+1 < len(sorted) && sorted[i+1] < entering; i++ {
		sorted[i] = sorted[i+1]
	}
	sorted[i] = entering
}

// warp is dynamic time warping. It finds the path of the greatest sum from a matrix's first element to its last, by
// steps down, right or both, and returns the column at which that path enters each row.
func warp(scores []float32, columns int) []int {
	type move struct{ down, right uint8 }
	moves := make([]move, len(scores))
	above, sums := slices.Repeat([]float32{never}, columns+1), make([]float32, columns+1) // from column -1 on
	above[0] = 0
	for at := 0; at < len(scores); at += columns {
		sums[0] = never
		for j, score := range scores[at : at+columns] {
			switch diagonal, up, left := above[j], above[j+1], sums[j]; {
			case diagonal > up && diagonal > left:
				sums[j+1], moves[at+j] = score+diagonal, move{1, 1}
			case up > diagonal && up > left:
				sums[j+1], moves[at+j] = score+up, move{1, 0}
			default:
				sums[j+1], moves[at+j] = score+left, move{0, 1}
			}
		}
		above, sums = sums, above
	}
	entries := make([]int, len(scores)/columns)
	for i, j := len(entries)-1, columns-1; i >= 0 && j >= 0; {
		m := moves[i*columns+j]
		entries[i], i, j = j, i-int(m.down), j-int(m.right)
	}
	return entries
}
