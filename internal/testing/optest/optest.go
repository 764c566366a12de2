// Package optest is the suite of operations and layers that every device must pass.
//
// A case pairs a PyTorch expression with the Go function that should equal it. The script tests/reference/ops.py
// evaluates the expressions and records their outputs in testdata. Where PyTorch raises an error, Wick must too.
// Every case runs on contiguous inputs, and again on strided views of the same values.
package optest

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// T keeps the cases short.
type T = tensor.Tensor

// groups lists the cases by subject. Each subject has a file of its own in testdata.
var groups = map[string]func(s *suite){
	"attention":    attentionLayerCases,
	"convolutions": convolutionCases,
	"copies":       copyCases,
	"einsum":       einsumCases,
	"elementwise":  elementwiseCases,
	"experts":      expertCases,
	"images":       imageCases,
	"indexing":     indexingCases,
	"layers":       layerCases,
	"modules":      moduleCases,
	"products":     productCases,
	"recurrent":    recurrentCases,
	"reductions":   reductionCases,
	"statistics":   statisticsCases,
	"types":        typeCases,
	"views":        viewCases,
}

// A suite collects the cases of one subject.
type suite struct{ cases []*testCase }

type testCase struct {
	torch     string
	wick      reflect.Value
	inputs    []input
	tolerance float64
	hostOnly  bool
}

// add makes a case. torch is Python, whose last line is an expression of the inputs a, b, c and so on; it can use
// the names in ops.py's SCOPE. wick is a function of as many tensors, or without inputs of a tensor.Place, that returns
// tensors or a slice of them.
func (s *suite) add(torch string, wick any, inputs ...input) *testCase {
	c := &testCase{torch: torch, wick: reflect.ValueOf(wick), inputs: inputs}
	s.cases = append(s.cases, c)
	return c
}

// within replaces the tolerance of the outputs' type, for a case whose reference itself rounds more coarsely.
func (c *testCase) within(tolerance float64) { c.tolerance = tolerance }

// exactly is the tolerance of an operation that has only one right answer.
const exactly = math.SmallestNonzeroFloat64

// onHost marks a case that only the CPU offers.
func (c *testCase) onHost() { c.hostOnly = true }

func (c *testCase) String() string {
	return fmt.Sprintf("%s on %v", strings.Join(strings.Fields(c.torch), " "), c.inputs)
}

func casesOf(group string) []*testCase {
	var s suite
	groups[group](&s)
	return s.cases
}

// Run tests a device. If any types are given, it leaves out the cases that take or return other types.
func Run(t *testing.T, dev *device.Device, types ...tensor.DType) {
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		t.Run(group, func(t *testing.T) {
			recorded, err := loadRecording(group)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range casesOf(group) {
				want, ok := recorded[c.String()]
				if !ok {
					t.Fatalf("%v is not recorded: run python tests/reference/ops.py %s", c, group)
				}
				if len(types) > 0 && !c.keepsTo(types, want) || c.hostOnly && !dev.IsCPU() {
					continue
				}
				for _, l := range layouts {
					if err := c.check(dev, l.arrange, want); err != nil {
						t.Errorf("%v, %s: %v", c, l.name, err)
						break
					}
				}
			}
		})
	}
}

func (c *testCase) keepsTo(types []tensor.DType, want outcome) bool {
	allowed := func(name string) bool {
		return slices.ContainsFunc(types, func(d tensor.DType) bool { return d.String() == name })
	}
	return !slices.ContainsFunc(c.inputs, func(in input) bool { return !allowed(in.dtype.String()) }) &&
		!slices.ContainsFunc(want.Outputs, func(out array) bool { return !allowed(out.DType) })
}

func (c *testCase) check(dev *device.Device, arrange func(*T) *T, want outcome) error {
	var args []reflect.Value
	for i, in := range c.inputs {
		args = append(args, reflect.ValueOf(arrange(in.tensor(dev, i))))
	}
	if len(args) == 0 {
		args = append(args, reflect.ValueOf(dev))
	}
	var got []array
	err := tensor.Try(func() {
		for _, result := range c.wick.Call(args) {
			outputs, ok := result.Interface().([]*T)
			if !ok {
				outputs = []*T{result.Interface().(*T)}
			}
			for _, out := range outputs {
				got = append(got, arrayOf(out))
			}
		}
	})
	switch {
	case want.Error != "" && err == nil:
		return fmt.Errorf("succeeds, but PyTorch says: %s", want.Error)
	case want.Error != "":
		return nil
	case err != nil:
		return err
	case len(got) != len(want.Outputs):
		return fmt.Errorf("gives %d outputs, not %d", len(got), len(want.Outputs))
	}
	for i, out := range got {
		if err := out.matches(want.Outputs[i], c.tolerance); err != nil {
			return fmt.Errorf("output %d: %w", i, err)
		}
	}
	return nil
}
