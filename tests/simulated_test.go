package tests

import (
	"maps"
	"slices"
	"testing"

	"github.com/wick/wick/internal/cudasim"
)

// TestSimulated runs every check that takes a device on the simulated GPU.
func TestSimulated(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(deviceChecks)) {
		t.Run(name, func(t *testing.T) { deviceChecks[name](t, cudasim.Open(t)) })
	}
}
