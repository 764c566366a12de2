package optest

import (
	"testing"

	"github.com/wick/wick/device"
)

func TestCPU(t *testing.T) { Run(t, device.CPU()) }
