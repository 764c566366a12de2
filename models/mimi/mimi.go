// Package mimi implements Kyutai's Mimi, a neural audio codec that works as the sound arrives.
//
// A SEANet, a stack of causal convolutions, shortens the sound; a transformer with a sliding window relates its
// positions; and two residual vector quantisers, a semantic and an acoustic one, turn each frame into codes.
// Decoding mirrors those steps.
//
// Package pipeline opens it by name. To run it yourself, read its config.json with [ParseConfig] and pass [Load] to
// nn.Load.
package mimi

import (
	"fmt"

	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Model is a models.Codec. It holds no state, so many goroutines can share it.
type Model struct {
	encoder, decoder   chain // between [1, samples] and [hidden, frames]
	semantic, acoustic *quantizer
	info               models.CodecInfo
}

// Load builds a model from weights under transformers' names. Call it inside nn.Load, which reports those that
// are missing or misshapen.
func Load(p nn.Params, c *Config) *Model {
	f := &c.file
	m := &Model{
		encoder:  chain{loadEncoder(p.Sub("encoder"), c), loadTransformer(p.Sub("encoder_transformer"), c)},
		decoder:  chain{loadTransformer(p.Sub("decoder_transformer"), c), loadDecoder(p.Sub("decoder"), c)},
		semantic: loadQuantizer(p.Sub("quantizer.semantic_residual_vector_quantizer"), c, f.Semantic),
		acoustic: loadQuantizer(p.Sub("quantizer.acoustic_residual_vector_quantizer"), c, f.Codebooks-f.Semantic),
		info: models.CodecInfo{
			SampleRate: f.SampleRate, FrameSize: c.hop * c.stride, Codebooks: f.Codebooks, CodebookSize: f.CodebookSize,
		},
	}
	if c.resamples() {
		down := loadConv(p.Sub("downsample"), c, f.Hidden, f.Hidden, 2*c.stride, tensor.ConvOptions{Stride: c.stride})
		down.Replicate = true
		m.encoder = append(m.encoder, down)
		m.decoder = chain{loadUpsample(p.Sub("upsample"), f.Hidden, f.Hidden, c.stride, f.UpsampleGroups), m.decoder}
	}
	return m
}

// Encode maps the next samples of a signal, [samples], to I64 codes, [codebooks, frames].
func (m *Model) Encode(samples *tensor.Tensor, codebooks int, s *nn.StreamState) *tensor.Tensor {
	if samples.Rank() != 1 || codebooks < 1 || codebooks > m.info.Codebooks {
		m.fail("Encode", fmt.Sprintf("samples %v and %d codebooks", samples.Shape(), codebooks))
	}
	return tensor.Scoped(samples, func(samples *tensor.Tensor) *tensor.Tensor {
		x := m.encoder.Stream(samples.Unsqueeze(0), s).Transpose(0, 1).Contiguous() // [frames, hidden]
		codes := tensor.Empty(x, tensor.I64, codebooks, x.Dim(0))
		semantic, acoustic := m.split(codes)
		m.semantic.encode(semantic, x)
		m.acoustic.encode(acoustic, x)
		return codes
	})
}

// Decode maps the next codes of a signal, [codebooks, frames], to samples, [frames*FrameSize].
func (m *Model) Decode(codes *tensor.Tensor, s *nn.StreamState) *tensor.Tensor {
	if codes.Rank() != 2 || codes.Dim(0) < 1 || codes.Dim(0) > m.info.Codebooks {
		m.fail("Decode", fmt.Sprintf("codes %v", codes.Shape()))
	}
	return tensor.Scoped(codes, func(codes *tensor.Tensor) *tensor.Tensor {
		semantic, acoustic := m.split(codes)
		x := m.semantic.decode(semantic) // [frames, hidden]
		if acoustic.Dim(0) > 0 {
			x = x.Add(m.acoustic.decode(acoustic))
		}
		return m.decoder.Stream(x.Transpose(0, 1), s).Squeeze(0)
	})
}

// Info describes the model.
func (m *Model) Info() models.CodecInfo { return m.info }

// split returns the rows of codes that belong to each quantiser.
func (m *Model) split(codes *tensor.Tensor) (semantic, acoustic *tensor.Tensor) {
	n := len(m.semantic.codebooks)
	return codes.Slice(0, 0, n, 1), codes.Slice(0, n, codes.Dim(0), 1)
}

func (m *Model) fail(op, given string) {
	panic(&tensor.Error{Op: op, Err: fmt.Errorf("needs one signal and 1 to %d codebooks, not %s", m.info.Codebooks, given)})
}
