package nn_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// A counter is a layer whose states count their tokens. It knows how many of them have yet to be released.
type counter struct{ live int }

type count struct {
	layer  *counter
	tokens int
}

func (c *counter) create() *count {
	c.live++
	return &count{layer: c}
}

func (c *count) Bytes() (fixed, perToken int) { return 100, 0 }
func (c *count) Release()                     { c.layer.live-- }

func (c *count) Fork() nn.State {
	fork := c.layer.create()
	fork.tokens = c.tokens
	return fork
}

// A history can rewind.
type history struct{ tokens int }

func (*history) Bytes() (fixed, perToken int) { return 1, 10 }
func (h *history) Fork() nn.State             { return new(*h) }
func (h *history) Rewind(n int)               { h.tokens = min(h.tokens, n) }
func (*history) Release()                     {}

// hybrid has a layer of each kind.
type hybrid struct {
	counter counter
	other   *int
}

// feed runs a step, and checks that both states had seen what the cache says.
func (m *hybrid) feed(t *testing.T, cache *nn.Cache, tokens int) {
	t.Helper()
	start := cache.Len()
	step := nn.NewStep(device.CPU(), nn.Sequence{Tokens: tokens, Cache: cache})
	c, h := nn.StatesOf(step, &m.counter, m.counter.create)[0], nn.StatesOf(step, m.other, func() *history { return new(history) })[0]
	if c.tokens != start || h.tokens != start {
		t.Fatalf("at token %d, the states have seen %d and %d", start, c.tokens, h.tokens)
	}
	c.tokens, h.tokens = start+tokens, start+tokens
}

func TestACacheGoesBackToItsSnapshots(t *testing.T) {
	m, cache := &hybrid{other: new(int)}, nn.NewCache(tensor.F32)
	for _, tokens := range []int{10, 1, 20, 30, 40} {
		m.feed(t, cache, tokens)
		cache.Snapshot()
		cache.Snapshot()
	}
	m.feed(t, cache, 5)
	if got, want := cache.Bytes(), 5*100+1+106*10; got != want || cache.BytesAt(7) != 100+1+70 || cache.CanRewind() {
		t.Errorf("the cache holds %d bytes, want %d; it would hold %d at 7 tokens", got, want, cache.BytesAt(7))
	}
	for _, c := range [][2]int{{106, 106}, {105, 101}, {101, 101}, {100, 61}, {30, 10}, {9, 0}} {
		fork := cache.Fork()
		if got := fork.Truncate(c[0]); got != c[1] {
			t.Errorf("Truncate(%d) left %d tokens, want %d", c[0], got, c[1])
		}
		m.feed(t, fork, 3)
		fork.Reset()
	}
	m.feed(t, cache, 1)
	if cache.Reset(); m.counter.live != 0 {
		t.Errorf("%d states were not released", m.counter.live)
	}
}

func TestAStepThatFailsEarlyLosesNoState(t *testing.T) {
	m, cache := &hybrid{other: new(int)}, nn.NewCache(tensor.F32)
	m.feed(t, cache, 8)
	nn.NewStep(device.CPU(), nn.Sequence{Tokens: 2, Cache: cache})
	if got := cache.Truncate(8); got != 8 {
		t.Fatalf("%d tokens are left", got)
	}
	m.feed(t, cache, 2)
}

func TestAStreamHoldsAUsersState(t *testing.T) {
	layer, stream := new(counter), new(nn.StreamState)
	conv := &nn.CausalConv1d{Conv: &nn.Conv1d{Weight: tensor.Ones(device.CPU(), tensor.F32, 1, 1, 2)}}
	piece := func(s *nn.StreamState, x float32) (int, float32) {
		state := nn.StateOf(s, layer, layer.create)
		state.tokens++
		return state.tokens, tensor.Item[float32](conv.Stream(tensor.FromSlice(device.CPU(), []float32{x}, 1, 1), s))
	}
	piece(stream, 1)
	fork := stream.Fork()
	piece(stream, 100)
	if tokens, sum := piece(fork, 2); tokens != 2 || sum != 3 {
		t.Errorf("the fork has counted %d pieces and added up to %v, want 2 and 3", tokens, sum)
	}
	stream.End()
	if !stream.Ended() || fork.Ended() {
		t.Error("only the stream has ended, not its fork")
	}
	stream.Reset()
	if fork.Reset(); layer.live != 0 {
		t.Errorf("%d states were not released", layer.live)
	}
}

func TestMisusedStateAndInputs(t *testing.T) {
	dev := device.CPU()
	ones := func(shape ...int) *tensor.Tensor { return tensor.Ones(dev, tensor.F32, shape...) }
	layer := new(counter)
	cached := func(cache *nn.Cache) *nn.Step { return nn.NewStep(dev, nn.Sequence{Tokens: 2, Cache: cache}) }
	with := func(in nn.Inputs) *nn.Step { return nn.NewStep(dev, nn.Sequence{Tokens: 2, Inputs: &in}) }
	spatial := nn.Inputs{Positions: slices.Repeat([][]int{{0, 1}}, 3)}
	attend := func(opts tensor.KVAttentionOptions) func() {
		return func() { with(nn.Inputs{}).Attend(layer, ones(2, 3, 4), ones(2, 3, 4), ones(2, 3, 4), opts) }
	}
	for want, misuse := range map[string]func(){
		"a nn_test.counter has none of its own": func() { nn.StatesOf(cached(nil), *layer, layer.create) },
		"a *struct {} has none of its own":      func() { nn.StateOf(nil, &struct{}{}, layer.create) },
		"the cache holds 2 for this *nn_test.counter": func() {
			step := cached(nn.NewCache(tensor.F32))
			nn.StatesOf(step, layer, layer.create)
			nn.StatesOf(step, layer, layer.create)
		},
		"the cache holds 0 for this *nn_test.counter": func() {
			cache := nn.NewCache(tensor.F32)
			nn.StatesOf(cached(cache), layer, layer.create)
			nn.StatesOf(cached(cache), new(*layer), layer.create)
		},
		"is a *nn_test.count, not a *nn_test.history": func() {
			cache := nn.NewCache(tensor.F32)
			nn.StatesOf(cached(cache), layer, layer.create)
			nn.StatesOf(cached(cache), layer, func() *history { return nil })
		},
		"a stride of 2": func() {
			conv := &nn.Conv1d{Weight: ones(1, 1, 2), Options: tensor.ConvOptions{Stride: 2}}
			(&nn.CausalConv1d{Conv: conv}).Step(ones(2, 1), cached(nil))
		},
		"not [tokens, width]": func() { with(nn.Inputs{Spans: []nn.Span{{}}}) },
		"starts at token 1, before token 2": func() {
			with(nn.Inputs{Spans: []nn.Span{{Embeddings: ones(2, 3)}, {Start: 1, Embeddings: ones(1, 3)}}})
		},
		"does not fit embeddings of 4": func() { with(nn.Inputs{Spans: []nn.Span{{Embeddings: ones(1, 3)}}}).Splice(ones(2, 4)) },
		"on 2 axes":                    func() { with(nn.Inputs{Positions: [][]int{{0}, {0}}}) },
		"2 on another":                 func() { with(nn.Inputs{Positions: [][]int{{0}, {0}, {0, 1}}}) },
		"Step.Positions: a sequence":   func() { with(spatial).Positions() },
		"RoPE: a sequence":             func() { nn.NewRoPE(4, 10).Forward(ones(2, 1, 4), with(spatial)) },
		"a soft cap of -1":             attend(tensor.KVAttentionOptions{SoftCap: -1}),
		"one for each of 3 heads":      attend(tensor.KVAttentionOptions{Sinks: ones(2)}),
		"[3 heads, 2*reach+1]":         attend(tensor.KVAttentionOptions{DistanceBias: ones(3, 4)}),
		"[2 2 2] does not broadcast":   attend(tensor.KVAttentionOptions{Bias: ones(2, 2, 2)}),
		"floats, not bool":             attend(tensor.KVAttentionOptions{Bias: ones(2, 2).To(tensor.Bool)}),
	} {
		if err := tensor.Try(misuse); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
