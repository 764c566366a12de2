package pool

import (
	"io/fs"
	"runtime"

	"golang.org/x/sys/unix"
)

func physicalCores(root fs.FS) int {
	var mask unix.CPUSet
	if unix.SchedGetaffinity(0, &mask) != nil {
		return runtime.NumCPU()
	}
	var processors []int
	for n := 0; len(processors) < mask.Count(); n++ {
		if mask.IsSet(n) {
			processors = append(processors, n)
		}
	}
	return coresAmong(root, processors)
}
