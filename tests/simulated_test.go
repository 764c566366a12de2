package tests

import (
	"testing"

	"github.com/wick/wick/internal/testing/cudasim"
)

func TestSimulatedPTXReference(t *testing.T) { runDeviceChecks(t, cudasim.Open(t)) }
