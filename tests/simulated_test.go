package tests

import (
	"testing"

	"github.com/wick/wick/internal/cudasim"
)

func TestSimulatedReference(t *testing.T) { runDeviceChecks(t, cudasim.Open(t)) }
