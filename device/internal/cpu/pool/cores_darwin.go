package pool

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

func physicalCores(fs.FS) int { return performanceCores(unix.SysctlUint32) }
