package nn_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func TestStreamedConvolutionsEqualOneShot(t *testing.T) {
	dev, r := device.CPU(), rand.New(rand.NewPCG(6, 6))
	normal := func(shape ...int) *tensor.Tensor { return tensor.Normal(dev, tensor.F32, r, 0, 0.5, shape...) }
	var stream nn.StreamState
	for trial := range 300 {
		o := tensor.ConvOptions{Stride: 1 + r.IntN(4), Dilation: 1 + r.IntN(3), Groups: 1 + r.IntN(2)}
		kernel := o.Stride + r.IntN(4)
		down := &nn.CausalConv1d{Conv: &nn.Conv1d{Weight: normal(4, 2/o.Groups, kernel), Bias: normal(4), Options: o}, Replicate: r.IntN(2) == 0}
		up := &nn.CausalConvTranspose1d{Conv: &nn.ConvTranspose1d{Weight: normal(4, 2/o.Groups, kernel), Bias: normal(2), Options: o}}
		x := normal(2, 2, 1+r.IntN(60))

		stream.Reset()
		var outputs []*tensor.Tensor
		for start, longest := 0, 2+r.IntN(20); start < x.Dim(2); {
			piece := x.Slice(2, start, start+r.IntN(longest), 1)
			if start += piece.Dim(2); start == x.Dim(2) {
				stream.End()
			}
			outputs = append(outputs, tensor.Scoped(piece, func(x *tensor.Tensor) *tensor.Tensor {
				return up.Stream(down.Stream(x, &stream), &stream)
			}))
		}
		var whole *nn.StreamState
		inPieces := whole.InPieces(x, 1+r.IntN(20), func(x *tensor.Tensor, s *nn.StreamState) *tensor.Tensor { return up.Stream(down.Stream(x, s), s) })
		got, want := tensor.Stack(0, tensor.Cat(2, outputs...), inPieces), nn.Sequential{down, up}.Forward(x)
		if got.Len() != 2*want.Len() || !(tensor.Item[float64](got.Sub(want).Abs().Max()) < 1e-5) {
			t.Fatalf("trial %d, %+v, kernel %d: streamed\n%v\none-shot\n%v", trial, o, kernel, got, want)
		}
	}
}

func TestMisusedStreamsNameTheCause(t *testing.T) {
	x := tensor.Ones(device.CPU(), tensor.F32, 1, 1, 4)
	causal := func(o tensor.ConvOptions) *nn.CausalConv1d {
		return &nn.CausalConv1d{Conv: &nn.Conv1d{Weight: x, Options: o}}
	}
	plain := causal(tensor.ConvOptions{})
	for want, misuse := range map[string]func(s *nn.StreamState){
		"has ended":           func(s *nn.StreamState) { s.End(); plain.Stream(x, s); plain.Stream(x, s) },
		"[1 1 3] and [2 1 4]": func(s *nn.StreamState) { plain.Stream(x, s); plain.Stream(x.Expand(2, 1, 4), s) },
		"padding of its own":  func(s *nn.StreamState) { causal(tensor.ConvOptions{Padding: 1}).Stream(x, s) },
		"a stride of 5":       func(s *nn.StreamState) { causal(tensor.ConvOptions{Stride: 5}).Stream(x, s) },
		"two directions":      func(s *nn.StreamState) { (&nn.LSTM{Reverse: make([]nn.LSTMCell, 1)}).Stream(x, s) },
	} {
		if err := tensor.Try(func() { misuse(new(nn.StreamState)) }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACopiedLayerIsRefusedAndSharedWeightsAreNot(t *testing.T) {
	x, square := tensor.Ones(device.CPU(), tensor.F32, 1, 1, 4), tensor.Ones(device.CPU(), tensor.F32, 16, 4)
	conv := nn.CausalConv1d{Conv: &nn.Conv1d{Weight: x}}
	transposed := nn.CausalConvTranspose1d{Conv: &nn.ConvTranspose1d{Weight: x}}
	lstm := nn.LSTM{Layers: []nn.LSTMCell{{Input: &nn.Linear{Weight: square}, Hidden: &nn.Linear{Weight: square}}}}
	for name, streamCopy := range map[string]func(s *nn.StreamState){
		"CausalConv1d":          func(s *nn.StreamState) { c := conv; c.Stream(x, s) },
		"CausalConvTranspose1d": func(s *nn.StreamState) { c := transposed; c.Stream(x, s) },
		"LSTM":                  func(s *nn.StreamState) { c := lstm; c.Stream(x, s) },
	} {
		var s nn.StreamState
		streamCopy(&s)
		if err := tensor.Try(func() { streamCopy(&s) }); err == nil || !strings.HasPrefix(err.Error(), name+": this is a copy") {
			t.Errorf("%s: got %v, want an error that names the copy", name, err)
		}
	}

	var s nn.StreamState
	tied := nn.CausalConv1d{Conv: conv.Conv}
	first := tied.Stream(conv.Stream(x, &s), &s)
	got := tensor.ToSlice[int](tensor.Cat(-1, first, tied.Stream(conv.Stream(x, &s), &s)))
	if want := []int{1, 3, 6, 10, 13, 15, 16, 16}; !slices.Equal(got, want) {
		t.Errorf("two running sums of four over ones give %v, want %v", got, want)
	}
}
