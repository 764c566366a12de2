package tensor

import (
	"testing"

	"github.com/wick/wick/device"
)

func TestPrecisionHoldsForWhatIsComputedInItsScope(t *testing.T) {
	expect := func(what string, x *Tensor, want Precision) {
		t.Helper()
		if got := x.scope.live().inherited(); got != want {
			t.Errorf("%s has precision %d, want %d", what, got, want)
		}
	}
	outside := Ones(device.CPU(), F32, 2, 2)
	result := WithPrecision(outside, Fast, func(x *Tensor) *Tensor {
		expect("a result with an operand from outside", outside.Add(x), Fast)
		expect("a result of operands from outside", outside.Add(outside), Exact)
		expect("a kept tensor", x.Keep(), Exact)
		Within(x, func(scope Place) { expect("a tensor made in Within", Ones(scope, F32, 1), Fast) })
		x = Chain(x, []string{"a first stage", "a second stage"}, func(name string, x *Tensor) *Tensor {
			expect(name, x, Fast)
			return x.Add(x)
		})
		x = WithPrecision(x, Exact, func(x *Tensor) *Tensor {
			expect("an exact scope in a fast one", x, Exact)
			return x.Add(x)
		})
		expect("its result", x, Fast)
		return x
	})
	expect("the result", result, Exact)
	if Try(func() { WithPrecision(outside, Fast+1, (*Tensor).Keep) }) == nil {
		t.Error("an unknown precision is accepted")
	}
}
