package nn_test

import (
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func TestMisusedLayersNameTheCause(t *testing.T) {
	ones := func(shape ...int) *tensor.Tensor { return tensor.Ones(device.CPU(), tensor.F32, shape...) }
	x, square := ones(3, 2), &nn.Linear{Weight: ones(2, 2)}
	lstm := func(input, hidden *tensor.Tensor) *nn.LSTM {
		return &nn.LSTM{Layers: []nn.LSTMCell{{Input: &nn.Linear{Weight: input}, Hidden: &nn.Linear{Weight: hidden}}}}
	}
	sharing := &nn.SelfAttention{Query: square, Output: square, HeadDim: 2, KeysOf: new(nn.SelfAttention)}
	for _, c := range []struct {
		want   string
		misuse func()
	}{
		{"layer is nil", func() { (&nn.GatedMLP{Up: square, Down: square}).Forward(x) }},
		{"layer is nil", func() { (&nn.MLP{Up: square}).Forward(x) }},
		{"step is nil", func() { (&nn.SelfAttention{Query: square, Key: square, Value: square, HeadDim: 2}).Forward(x, nil) }},
		{"Step.WithCaches", func() { sharing.Forward(x, nn.NewStep(x, nn.Sequence{Tokens: 3})) }},
		{"within a bidirectional span", func() {
			inputs := &nn.Inputs{Spans: []nn.Span{{Start: 1, Embeddings: x, Bidirectional: true}}}
			layer := &nn.SelfAttention{Query: square, Key: square, Value: square, HeadDim: 2, BidirectionalSpans: true}
			layer.Forward(x, nn.NewStep(x, nn.Sequence{Tokens: 3, Inputs: inputs}))
		}},
		{"has not run", func() { sharing.Forward(x, nn.NewStep(x, nn.Sequence{Tokens: 3, Cache: nn.NewCache(tensor.F32)})) }},
		{"step is nil", func() { new(nn.CrossAttention).Forward(x, nil) }},
		{"step is nil", func() { nn.NewRoPE(2, 100).Forward(ones(1, 1, 2), nil) }},
		{"2 tokens", func() { nn.NewStep(x, nn.Sequence{Tokens: 2, SkipOutputs: 1}).Outputs(x) }},
		{"-2 elements", func() { nn.NewRoPE(-2, 100) }},
		{"theta 0", func() { nn.NewRoPE(4, 0) }},
		{"4 gates", func() { lstm(ones(3, 2), ones(3, 1)).Forward(x) }},
		{"4 gates", func() { lstm(ones(1, 2), ones(4, 1)).Forward(x) }},
		{"3 gates", func() { (&nn.GRU{Layers: []nn.GRUCell{{Input: square, Hidden: square}}}).Forward(x) }},
		{"layer is nil", func() { (&nn.GRU{Layers: []nn.GRUCell{{Input: square}}}).Forward(x) }},
		{"0 layers", func() { new(nn.GRU).Forward(x) }},
		{"cannot stream", func() { (&nn.GRU{Reverse: []nn.GRUCell{{}}}).Stream(x, new(nn.StreamState)) }},
		{"2 channels", func() { (&nn.CausalConv1d{Conv: &nn.Conv1d{Weight: ones(1, 2, 2)}}).Forward(ones(3, 0)) }},
		{"2 channels", func() {
			(&nn.CausalConvTranspose1d{Conv: &nn.ConvTranspose1d{Weight: ones(2, 1, 2)}}).Forward(ones(3, 0))
		}},
	} {
		t.Run(c.want, func(t *testing.T) {
			defer func() {
				if v := recover(); v != nil {
					t.Errorf("panics with %v", v)
				}
			}()
			if err := tensor.Try(c.misuse); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v", err)
			}
		})
	}
}
