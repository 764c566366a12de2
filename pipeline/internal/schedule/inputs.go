package schedule

import (
	"crypto/sha256"
	"slices"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A Hash stands for the content of a tensor.
type Hash = [sha256.Size]byte

// Inputs is what a prompt has besides its ids. Jobs share a cache only as far as these agree too. It never changes,
// so the jobs of one prompt can share it.
type Inputs struct {
	Memory     *tensor.Tensor // on the model's device and outside every scope, or nil
	MemoryHash Hash
	source     []int // what the model encodes for a memory, or nil

	tokens   nn.Inputs
	spanKeys []spanKey
	unplaced int // the position of the first token that has none given
}

// A spanKey is equal for spans that have the same effect.
type spanKey struct {
	start         int
	bidirectional bool
	hash          Hash
}

// NewInputs hashes valid inputs, and copies them to the model's device, so that their owner may change them.
func NewInputs(dev *device.Device, given nn.Inputs, memory *tensor.Tensor) *Inputs {
	in := new(Inputs)
	if memory != nil {
		in.Memory, in.MemoryHash = hashedCopy(dev, memory)
	}
	for _, span := range given.Spans {
		key := spanKey{start: span.Start, bidirectional: span.Bidirectional}
		span.Embeddings, key.hash = hashedCopy(dev, span.Embeddings)
		in.tokens.Spans, in.spanKeys = append(in.tokens.Spans, span), append(in.spanKeys, key)
	}
	for _, axis := range given.Positions {
		if len(axis) > 0 {
			in.tokens.Positions = append(in.tokens.Positions, slices.Clone(axis))
			in.unplaced = max(in.unplaced, slices.Max(axis)+1)
		}
	}
	return in
}

// hashedCopy leaves the shape out of the hash, because the model fixes the width.
func hashedCopy(dev *device.Device, t *tensor.Tensor) (*tensor.Tensor, Hash) {
	values := tensor.ToSlice[float32](t)
	return tensor.FromSlice(dev, values, t.Shape()...), sha256.Sum256(raw.Bytes(values))
}

var noInputs = new(Inputs)

// agreement returns how many of the first n tokens have the same inputs in both.
func (in *Inputs) agreement(other *Inputs, n int) int {
	if in == other {
		return n
	}
	if in.MemoryHash != other.MemoryHash {
		return 0
	}
	a, b, same := in.tokens.Spans, other.tokens.Spans, 0
	for same < min(len(a), len(b)) && in.spanKeys[same] == other.spanKeys[same] {
		same++
	}
	for _, rest := range [][]nn.Span{a[same:], b[same:]} {
		if len(rest) > 0 {
			n = min(n, rest[0].Start)
		}
	}
	// If the first token past both lists of positions agrees, so do all later ones.
	for token := range min(n, max(in.placed(), other.placed())+1) {
		if in.position(token) != other.position(token) {
			return token
		}
	}
	return n
}

// chunk returns how many tokens to compute from start, in place of count, so as not to cut a bidirectional span.
func (in *Inputs) chunk(start, count int) int {
	for _, span := range in.tokens.Spans {
		stop, end := start+count, span.Start+span.Embeddings.Dim(0)
		switch {
		case count <= 0 || !span.Bidirectional || stop <= span.Start || stop >= end:
		case span.Start > start:
			return span.Start - start
		default:
			return end - start
		}
	}
	return count
}

// placed returns the number of tokens whose positions are given.
func (in *Inputs) placed() int {
	if in.tokens.Positions == nil {
		return 0
	}
	return len(in.tokens.Positions[0])
}

func (in *Inputs) position(token int) (axes [3]int) {
	for axis := range axes {
		if given := in.tokens.Positions; token < in.placed() {
			axes[axis] = given[axis%len(given)][token]
		} else {
			axes[axis] = in.unplaced + token - in.placed()
		}
	}
	return axes
}
