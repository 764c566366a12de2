package mimi

import (
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// codebook holds vectors as training left them: each is a sum over its count. Dividing only those that are used
// lets the sums stay in the mapped file.
type codebook struct {
	sums        *tensor.Tensor // [size, dim]
	counts      *tensor.Tensor // [size]
	halfSquares *tensor.Tensor // [size]: half of each vector's squared length
}

func loadCodebook(p nn.Params, c *Config) *codebook {
	const leastCount = 1e-5
	b := &codebook{
		sums:   p.Get("embed_sum", c.file.CodebookSize, c.file.CodebookDim),
		counts: p.Get("cluster_usage", c.file.CodebookSize).To(tensor.F32).ClampMin(leastCount),
	}
	b.halfSquares = tensor.Scoped(b.sums, func(sums *tensor.Tensor) *tensor.Tensor {
		return sums.To(tensor.F32).Square().Sum(-1).Div(b.counts.Square()).MulScalar(0.5)
	})
	return b
}

// nearest returns the code of the vector closest to each row of x. That vector v has the greatest x·v - ‖v‖²/2.
func (b *codebook) nearest(x *tensor.Tensor) *tensor.Tensor {
	return tensor.Linear(x, b.sums, nil).Div(b.counts).Sub(b.halfSquares).ArgMax(-1)
}

// vectors maps [frames] to [frames, dim].
func (b *codebook) vectors(codes *tensor.Tensor) *tensor.Tensor {
	return tensor.Embedding(codes, b.sums).Div(tensor.Embedding(codes, b.counts.Unsqueeze(1)))
}

// quantizer is a residual vector quantiser: each codebook codes what those before it left over.
type quantizer struct {
	in, out   nn.Sequential // between the model's width and the codebooks'; empty if they are the same
	codebooks []*codebook
}

func loadQuantizer(p nn.Params, c *Config, codebooks int) *quantizer {
	q := new(quantizer)
	if hidden, dim := c.file.Hidden, c.file.CodebookDim; hidden != dim {
		q.in = nn.Sequential{&nn.Linear{Weight: p.Get("input_proj.weight", dim, hidden, 1).Squeeze(2)}}
		q.out = nn.Sequential{&nn.Linear{Weight: p.Get("output_proj.weight", hidden, dim, 1).Squeeze(2)}}
	}
	for i := range codebooks {
		q.codebooks = append(q.codebooks, loadCodebook(p.Sub("layers").Index(i).Sub("codebook"), c))
	}
	return q
}

// encode fills codes, [at most the codebooks, frames], from x, [frames, hidden].
func (q *quantizer) encode(codes, x *tensor.Tensor) {
	row := 0
	tensor.Chain(q.in.Forward(x), q.codebooks[:codes.Dim(0)], func(b *codebook, left *tensor.Tensor) *tensor.Tensor {
		nearest := b.nearest(left)
		codes.Select(0, row).CopyFrom(nearest)
		row++
		return left.Sub(b.vectors(nearest))
	})
}

// decode maps codes, [1 to the codebooks, frames], to [frames, hidden].
func (q *quantizer) decode(codes *tensor.Tensor) *tensor.Tensor {
	sum := q.codebooks[0].vectors(codes.Select(0, 0))
	for row := 1; row < codes.Dim(0); row++ {
		tensor.Scoped(codes.Select(0, row), func(codes *tensor.Tensor) *tensor.Tensor {
			sum.CopyFrom(sum.Add(q.codebooks[row].vectors(codes)))
			return nil
		})
	}
	return q.out.Forward(sum)
}
