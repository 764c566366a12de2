package tests

import (
	"maps"
	"slices"
	"testing"

	"github.com/wick/wick/device"
)

// deviceChecks are the comparisons with reference outputs that must pass on every device. Each model family adds
// its own from an init function.
var deviceChecks = map[string]func(t *testing.T, dev *device.Device){}

func runDeviceChecks(t *testing.T, dev *device.Device) {
	for _, name := range slices.Sorted(maps.Keys(deviceChecks)) {
		t.Run(name, func(t *testing.T) { deviceChecks[name](t, dev) })
	}
}

func TestReferenceOnCPU(t *testing.T) { runDeviceChecks(t, device.CPU()) }
