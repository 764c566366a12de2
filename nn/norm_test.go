package nn_test

import (
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func TestNormsLoadUnderEitherNameAndWidenTheirWeights(t *testing.T) {
	source := shapes{"new.weight": {4}, "new.bias": {4}, "old.gamma": {4}, "old.beta": {4}, "bare.weight": {4}, "oldbare.gamma": {4}}
	isWide := func(w *tensor.Tensor) bool { return w != nil && w.DType() == tensor.F32 }
	_, err := nn.Load(source, device.CPU(), func(p nn.Params) bool {
		for name, hasBias := range map[string]bool{"new": true, "old": true, "bare": false, "oldbare": false} {
			layer, group := nn.LoadLayerNorm(p.Sub(name), 4, 0.5), nn.LoadGroupNorm(p.Sub(name), 2, 4, 0.5)
			if !isWide(layer.Weight) || isWide(layer.Bias) != hasBias || layer.Eps != 0.5 {
				t.Errorf("%s loads as %+v", name, layer)
			}
			if !isWide(group.Weight) || isWide(group.Bias) != hasBias || group.Eps != 0.5 || group.Groups != 2 {
				t.Errorf("%s loads as %+v", name, group)
			}
		}
		if rms := nn.LoadRMSNorm(p.Sub("bare"), 4, 0.5); !isWide(rms.Weight) || rms.Eps != 0.5 {
			t.Errorf("an RMS norm loads as %+v", rms)
		}
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
}
