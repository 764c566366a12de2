package whisper

import (
	"math"
	"slices"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// DecoderHeads returns the number of the decoder's layers, and of the heads of cross-attention in each.
func (m *Model) DecoderHeads() (layers, heads int) {
	cross := m.decoder.blocks[0].cross
	return len(m.decoder.blocks), cross.Query.Weight.Dim(0) / cross.HeadDim
}

// CrossAttention reads the ids of one sequence as [Model.Forward] does. For each of the given heads, a layer and a
// head in it, it calls visit with the weights of attention, [tokens, positions], which are valid during the call.
func (m *Model) CrossAttention(ids *tensor.Tensor, seq nn.Sequence, heads [][2]int, visit func(*tensor.Tensor)) {
	wanted := make([][]int, len(m.decoder.blocks))
	for _, head := range heads {
		wanted[head[0]] = append(wanted[head[0]], head[1])
	}
	tensor.Scoped(ids, func(ids *tensor.Tensor) *tensor.Tensor {
		step := nn.NewStep(ids, seq)
		x := m.tokens.Forward(ids).Add(m.decoder.positions.Forward(step.Positions()))
		tensor.Chain(x, m.decoder.blocks, func(b *block, x *tensor.Tensor) *tensor.Tensor {
			x = b.attendToSelf(x, step)
			if heads := wanted[slices.Index(m.decoder.blocks, b)]; len(heads) > 0 {
				b.visitWeights(x, seq.Memory, heads, visit)
			}
			return b.feedForward(b.attendToSound(x, step))
		})
		return nil
	})
}

// visitWeights computes the scores that fused attention never stores, for one head at a time.
func (b *block) visitWeights(x, memory *tensor.Tensor, heads []int, visit func(*tensor.Tensor)) {
	size := b.cross.HeadDim
	queries := b.cross.Query.Forward(b.crossNorm.Forward(x)).MulScalar(1 / math.Sqrt(float64(size)))
	keys := b.cross.Key.Forward(memory)
	for _, head := range heads {
		tensor.Scoped(queries, func(queries *tensor.Tensor) *tensor.Tensor {
			visit(queries.Narrow(1, head*size, size).MatMulTransposed(keys.Narrow(1, head*size, size)).Softmax(-1))
			return nil
		})
	}
}
