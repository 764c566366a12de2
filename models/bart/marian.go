package bart

import (
	"errors"
	"math"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Marian is BART with sinusoids for positions, and no norm on its embeddings.

// checkMarian takes the size of the decoder's vocabulary, or 0 if none is stated.
func (c *Config) checkMarian(decoderVocab int) error {
	const mostSinusoids = 1 << 26
	switch {
	case decoderVocab != 0 && decoderVocab != c.vocab:
		return errors.New("decoder_vocab_size differs from vocab_size, which is not supported: " +
			"choose a model with one vocabulary")
	case c.hidden > 0 && c.positions > mostSinusoids/c.hidden:
		return errors.New("max_position_embeddings is too large for a table of positions")
	}
	return nil
}

// loadSinusoids computes the table unless the checkpoint has it. A row has the sines and then the cosines.
func loadSinusoids(p nn.Params, c *Config) *nn.Embedding {
	if p.Has("weight") {
		return nn.LoadEmbedding(p, c.positions, c.hidden)
	}
	table, sines := make([]float32, c.positions*c.hidden), (c.hidden+1)/2
	for i := range sines {
		period := math.Pow(10000, float64(2*i)/float64(c.hidden))
		for position := range c.positions {
			row := table[position*c.hidden:][:c.hidden]
			sin, cos := math.Sincos(float64(position) / period)
			if row[i] = float32(sin); sines+i < c.hidden {
				row[sines+i] = float32(cos)
			}
		}
	}
	return &nn.Embedding{Weight: tensor.FromSlice(p, table, c.positions, c.hidden)}
}
