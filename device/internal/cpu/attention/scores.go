package attention

import (
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
)

// from returns the elements of an F32 view from its first on, or nil for an absent one.
func from(v backend.View) []float32 {
	if v.Buf == nil {
		return nil
	}
	return raw.As[float32](v.Buf.Host)[v.Offset:]
}

// queryScale also divides by the cap, which leaves less for each score.
func (a *Call) queryScale() float32 {
	if a.SoftCap > 0 {
		return a.Scale / a.SoftCap
	}
	return a.Scale
}

// adjust caps one query's products with consecutive keys, from the given one, and adds the biases.
func (a *Call) adjust(scores []float32, t *task, query, key int) {
	if a.SoftCap > 0 {
		vec.Unary(backend.Unary{Op: backend.Tanh}, scores, scores)
		vec.Scale(scores, scores, a.SoftCap)
	}
	if a.Bias.Buf == nil && a.DistanceBias.Buf == nil {
		return
	}
	head, position := t.head*a.group+query%a.group, t.position+query/a.group
	if a.Bias.Buf != nil {
		row, strides := position-(t.span.Len-t.span.Rows), a.Bias.Strides
		vec.Add(scores, scores, from(a.Bias)[t.span.Index*strides[0]+head*strides[1]+row*strides[2]+key:][:len(scores)])
	}
	if a.DistanceBias.Buf != nil {
		width := a.DistanceBias.Shape[1]
		addClamped(scores, from(a.DistanceBias)[head*width:][:width], key-position+width/2)
	}
}

// addClamped adds table[first+i] to each score i, with the table's ends going on for ever.
func addClamped(scores, table []float32, first int) {
	lo, hi := min(max(-first, 0), len(scores)), min(max(len(table)-first, 0), len(scores))
	vec.Shift(scores[:lo], scores[:lo], table[0])
	if lo < hi {
		vec.Add(scores[lo:hi], scores[lo:hi], table[first+lo:first+hi])
	}
	vec.Shift(scores[hi:], scores[hi:], table[len(table)-1])
}
