// Package decodertest is the suite that every language model must pass: however a sequence is cut into steps, batched,
// forked, rewound or scheduled, its logits are those of PyTorch's one pass.
package decodertest

import (
	"math"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/loader"
	"github.com/wick/wick/models"
	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

// Tolerances on logits, whose standard deviation is about 1.5.
const (
	Tolerance    = 1e-4
	F16Tolerance = 2e-2 // keys and values rounded to 11 bits
)

// recordedEvery is the spacing of the logits that are recorded of each row. The vocabulary is a multiple of it.
const recordedEvery = 40

// A Reference is a model with what PyTorch computes for one sequence.
type Reference struct {
	Model     models.LanguageModel
	Device    *device.Device
	IDs       []int
	First     int // the first position whose logits were recorded
	Tolerance float64

	recorded []float32 // [positions from First, columns]
	columns  int
	last     []float32 // every logit of the last position
}

// Open reads a file of the tensors "ids", "logits" and "last". The caller has yet to set the Model.
func Open(t *testing.T, path string, dev *device.Device) *Reference {
	want, err := loader.LoadTensors(path, device.CPU())
	if err != nil {
		t.Fatal(err)
	}
	return &Reference{
		Device:    dev,
		IDs:       tensor.ToSlice[int](want["ids"]),
		First:     want["ids"].Len() - want["logits"].Dim(0),
		Tolerance: Tolerance,
		recorded:  tensor.ToSlice[float32](want["logits"]),
		columns:   want["logits"].Dim(1),
		last:      tensor.ToSlice[float32](want["last"]),
	}
}

// Forward runs one step and returns its logits.
func (r *Reference) Forward(ids []int, sequences ...nn.Sequence) (logits []float32) {
	tensor.Within(r.Device, func(scope tensor.Place) {
		x := tensor.FromSlice(scope, ids)
		logits = tensor.ToSlice[float32](r.Model.Forward(x, nn.NewStep(x, sequences...)))
	})
	return logits
}

// CheckOnePass computes the whole sequence in one step.
func (r *Reference) CheckOnePass(t *testing.T) {
	r.compare(t, r.Forward(r.IDs, nn.Sequence{Tokens: len(r.IDs), SkipOutputs: r.First}), r.First, len(r.IDs))
}

// compare checks rows of logits against the reference's for positions lo up to hi.
func (r *Reference) compare(t *testing.T, logits []float32, lo, hi int) {
	t.Helper()
	if len(logits) != (hi-lo)*len(r.last) || lo == hi {
		t.Errorf("got %d logits for positions %d up to %d", len(logits), lo, hi)
		return
	}
	check := func(i int, want float32) bool {
		t.Helper()
		near := math.Abs(float64(logits[i]-want)) <= r.Tolerance // NaN fails too
		if !near {
			t.Errorf("logit %d at position %d is %v, want %v within %v", i%len(r.last), lo+i/len(r.last), logits[i], want, r.Tolerance)
		}
		return near
	}
	for i, want := range r.recorded[(lo-r.First)*r.columns : (hi-r.First)*r.columns] {
		if !check(i*recordedEvery, want) {
			return
		}
	}
	for i, want := range r.last {
		if hi != len(r.IDs) || !check(len(logits)-len(r.last)+i, want) {
			return
		}
	}
}
