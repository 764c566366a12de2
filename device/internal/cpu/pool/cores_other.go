//go:build !linux && !darwin && !windows

package pool

import (
	"io/fs"
	"runtime"
)

// physicalCores counts logical processors where the topology is not at hand.
func physicalCores(fs.FS) int { return runtime.NumCPU() }
