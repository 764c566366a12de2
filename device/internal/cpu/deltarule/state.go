package deltarule

import (
	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/vec"
	"github.com/wick/wick/internal/round"
)

// chunk is the number of tokens that wait beside the matrix before they are added to it. Their keys make one panel.
const chunk = gemm.PanelWidth

// A state is what one value head remembers. It stands for the matrix
//
//	kept*settled + Σ weights[j] * keys[j] ⊗ updates[j], over the waiting tokens j.
type state struct {
	keyDim, width int // width is the value's, in whole panels

	settled gemm.Matrix // [keyDim, width] as panels, which keys follows as one more
	keys    gemm.Matrix // [keyDim, chunk]
	updates gemm.Matrix // [chunk, width] as panels
	weights []float32   // what is left of each waiting token's update
	kept    *float32    // the same of settled, if any token is waiting
	waiting *float32    // a whole number
}

// StateLen returns the floats in the state of one value head.
func StateLen(keyDim, valueDim int) int {
	width := round.Up(valueDim, gemm.PanelWidth)
	return keyDim*(width+chunk) + chunk*width + 2*chunk
}

func stateIn(memory []float32, keyDim, valueDim int) state {
	width := round.Up(valueDim, gemm.PanelWidth)
	keys := memory[keyDim*width:]
	updates := keys[keyDim*chunk:]
	numbers := updates[chunk*width:]
	return state{
		keyDim: keyDim, width: width,
		settled: gemm.Matrix{Data: memory, Stride: keyDim * gemm.PanelWidth},
		keys:    gemm.Matrix{Data: keys, Stride: chunk},
		updates: gemm.Matrix{Data: updates, Stride: chunk * gemm.PanelWidth},
		weights: numbers[:chunk], kept: &numbers[chunk], waiting: &numbers[chunk+1],
	}
}

// room returns how many more tokens the chunk takes.
func (s *state) room() int { return chunk - int(*s.waiting) }

// tokens holds what one head takes from a few tokens, and the working memory for them.
type tokens struct {
	count       int
	keysQueries gemm.Matrix // [2*count, keyDim]: the keys, and then the queries
	values      gemm.Matrix // [count, width]
	decay, beta []float32

	products gemm.Matrix // [2*count, width+chunk]: of keysQueries with settled, and with the chunk's keys
	scores   gemm.Matrix // [chunk, chunk]
}

// advance takes in tokens for which there is room, and returns what their queries read, [count, width].
func (s *state) advance(t *tokens) gemm.Matrix {
	first := int(*s.waiting)
	if first == 0 {
		*s.kept = 1
	}
	s.addKeys(t, first)
	gemm.Multiply(t.products, t.keysQueries, s.settled.Pack(), gemm.Matrix{}, 2*t.count, s.width+chunk, s.keyDim)

	updates, outputs := s.updates.Pack(), t.products.From(t.count, 0)
	for i := range t.count {
		at, beta := first+i, t.beta[i]
		s.fade(at, t.decay[i])

		// The update is the part of the value that the state does not yet predict from the key.
		update, scores := t.products.From(i, 0), t.scores.From(i, 0)
		vec.Mix(update.Row(0, s.width), t.values.Row(i, s.width), update.Data, beta, -beta**s.kept)
		for j, product := range update.Data[s.width:][:at] {
			scores.Data[j] = -beta * s.weights[j] * product
		}
		if at > 0 {
			gemm.Multiply(update, scores, updates, update, 1, s.width, at)
		}
		gemm.SetRow(s.updates, at, update.Row(0, s.width))

		output := outputs.Row(i, s.width+at+1)
		vec.Scale(output[:s.width], output, *s.kept)
		clear(scores.Row(0, chunk))
		for j, product := range output[s.width:] {
			scores.Data[j] = s.weights[j] * product
		}
	}
	gemm.Multiply(outputs, t.scores, updates, outputs, t.count, s.width, first+t.count)

	*s.waiting += float32(t.count)
	if s.room() == 0 {
		s.settle(t.scores.Data)
	}
	return outputs
}

func (s *state) addKeys(t *tokens, first int) {
	if t.count == chunk {
		gemm.PackTransposed(s.keys, t.keysQueries.Pack(), chunk, s.keyDim)
		return
	}
	for i := range t.count {
		for row, x := range t.keysQueries.Row(i, s.keyDim) {
			s.keys.Data[row*chunk+first+i] = x
		}
	}
}

// fade applies the decay of the token that takes a place in the chunk.
func (s *state) fade(at int, decay float32) {
	*s.kept = flush(*s.kept * decay)
	for j, weight := range s.weights[:at] {
		s.weights[j] = flush(weight * decay)
	}
	s.weights[at] = 1
}

// flush drops a weight that is far below rounding. Its products would be denormal, and take a hundred times as long.
func flush(weight float32) float32 {
	if weight < 0x1p-50 {
		return 0
	}
	return weight
}

// settle adds a full chunk to the matrix. scratch is the size of a panel of updates.
func (s *state) settle(scratch []float32) {
	for j, weight := range s.weights {
		vec.Fill(scratch[j*gemm.PanelWidth:][:gemm.PanelWidth], weight)
	}
	for panel := range s.width / gemm.PanelWidth {
		updates := s.updates.Row(panel, s.updates.Stride)
		vec.Mul(updates, updates, scratch)
		settled := gemm.Matrix{Data: s.settled.Row(panel, s.settled.Stride), Stride: gemm.PanelWidth}
		vec.Scale(settled.Data, settled.Data, *s.kept)
		gemm.Multiply(settled, s.keys, s.updates.From(panel, 0).Pack(), settled, s.keyDim, gemm.PanelWidth, chunk)
	}
	*s.waiting = 0
}
