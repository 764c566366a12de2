package pool

import (
	"io/fs"
	"runtime"

	"golang.org/x/sys/unix"
)

func physicalCores(fs.FS) int {
	cores, err := unix.SysctlUint32("hw.physicalcpu")
	if err != nil {
		return runtime.NumCPU()
	}
	return int(cores)
}
