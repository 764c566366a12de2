package nn_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// shapes is a source of weights that are all ones.
type shapes map[string][]int

func (s shapes) Names() []string { return slices.Collect(maps.Keys(s)) }

func (s shapes) Tensor(name string, dev *device.Device) (*tensor.Tensor, error) {
	return tensor.Ones(dev, tensor.BF16, s[name]...), nil
}

func TestLoadReportsEveryProblemOnOneLine(t *testing.T) {
	source := shapes{"model.up.weight": {4, 2}, "down.weight": {3, 3}, "norm.gamma": {2}}
	_, err := nn.Load(source, device.CPU(), func(p nn.Params) *nn.MLP {
		p.Sub("norm").Get("scale", 2)
		return &nn.MLP{Up: nn.LoadLinear(p.Sub("up"), 2, 4), Down: nn.LoadLinear(p.Sub("down"), 4, 2)}
	})
	want := "weight norm.scale is missing (near matches: norm.gamma); " +
		"weight up.weight is missing (near matches: model.up.weight, down.weight); " +
		"weight down.weight has shape [3 3], not [2 4]"
	if err == nil || err.Error() != want {
		t.Errorf("got %v\nwant %s", err, want)
	}
}

func TestLoadGivesUpOnAnAbsurdConfig(t *testing.T) {
	_, err := nn.Load(shapes{}, device.CPU(), func(p nn.Params) bool {
		for i := 0; ; i++ {
			nn.LoadLinear(p.Index(i), 1<<20, 1<<20)
		}
	})
	if err == nil || !strings.Contains(err.Error(), "0.weight is missing") {
		t.Errorf("got %v", err)
	}
}

func TestParamsFindPathsAndShareWeights(t *testing.T) {
	_, err := nn.Load(shapes{"layers.10.weight": {1}, "layers_norm": {1}}, device.CPU(), func(p nn.Params) bool {
		for name, want := range map[string]bool{"layers": true, "layers.10": true, "layers.1": false, "layers_norm": true, "z": false} {
			if p.Has(name) != want {
				t.Errorf("Has(%q) is %t", name, !want)
			}
		}
		if p.Get("layers.10.weight", 1) != p.Sub("layers").Index(10).Get("weight", 1) {
			t.Error("a weight was loaded twice")
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestATiedHeadKeepsItsOwnBias(t *testing.T) {
	head, err := nn.Load(shapes{"embed.weight": {3, 2}, "head.bias": {3}}, device.CPU(), func(p nn.Params) *nn.Linear {
		_, head := nn.LoadEmbeddingAndHead(p.Sub("embed"), p.Sub("head"), 3, 2, true)
		return head
	})
	if err != nil {
		t.Fatal(err)
	}
	logits := head.Forward(tensor.Ones(head.Weight, tensor.F32, 2))
	if got := tensor.ToSlice[int](logits); !slices.Equal(got, []int{3, 3, 3}) {
		t.Errorf("1+1 and a bias of 1 make %v", got)
	}
}
