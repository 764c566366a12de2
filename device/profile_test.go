package device_test

import (
	"maps"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func TestAProfileCountsTheCallsWhileItRuns(t *testing.T) {
	dev := device.CPU()
	x := tensor.Ones(dev, tensor.F32, 2, 8)
	dev.StartProfile()
	tensor.Linear(x.Add(x).Add(x), x, nil)
	calls := map[string]int{}
	for _, timing := range dev.StopProfile() {
		calls[timing.Op] = timing.Calls
	}
	if want := map[string]int{"Add": 2, "Linear": 1}; !maps.Equal(calls, want) {
		t.Errorf("got %v, want %v", calls, want)
	}
	x.Add(x)
	if timings := dev.StopProfile(); len(timings) != 0 {
		t.Errorf("a stopped profile recorded %v", timings)
	}
}
