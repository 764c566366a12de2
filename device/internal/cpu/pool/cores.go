package pool

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"strings"
)

// DefaultThreads returns the number of physical cores that the affinity mask, the cgroup quota and GOMAXPROCS
// allow. Two threads on one core, or more threads than the quota, run slower than fewer would.
func DefaultThreads() int {
	root := os.DirFS("/")
	return max(1, min(runtime.GOMAXPROCS(0), physicalCores(root), quotaCores(root)))
}

// coresAmong counts the distinct cores behind the given Linux processor numbers.
func coresAmong(root fs.FS, processors []int) int {
	cores := map[string]bool{}
	for _, n := range processors {
		siblings, err := fs.ReadFile(root, fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", n))
		if err != nil {
			return len(processors)
		}
		cores[string(siblings)] = true
	}
	return len(cores)
}

// performanceCores asks macOS for its fastest cores. They would wait for efficiency cores at the end of each operation.
func performanceCores(sysctl func(name string) (uint32, error)) int {
	for _, name := range []string{"hw.perflevel0.physicalcpu", "hw.physicalcpu"} { // Older systems have no levels.
		if cores, err := sysctl(name); err == nil && cores > 0 {
			return int(cores)
		}
	}
	return runtime.NumCPU()
}

// countRecords counts Windows' SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX records, which begin with their kind and size.
func countRecords(records []byte) (n int) {
	const header = 8
	for ; len(records) >= header; n++ {
		size := int(binary.LittleEndian.Uint32(records[4:]))
		records = records[min(max(size, header), len(records)):]
	}
	return n
}

// quotaCores returns the whole cores in the tightest quota on the process's cgroup and its ancestors.
// GOMAXPROCS follows the quota too, but rounds it up and never goes below two.
func quotaCores(root fs.FS) int {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // No file, no limit.
		return string(text)
	}
	cores := runtime.NumCPU()
	limit := func(text string) {
		var quota, period int
		if _, err := fmt.Sscan(text, &quota, &period); err == nil && quota > 0 && period > 0 {
			cores = min(cores, quota/period)
		}
	}
	limit(read("sys/fs/cgroup/cpu/cpu.cfs_quota_us") + " " + read("sys/fs/cgroup/cpu/cpu.cfs_period_us"))
	for line := range strings.Lines(read("proc/self/cgroup")) {
		if group, unified := strings.CutPrefix(strings.TrimSpace(line), "0::"); unified {
			for group = path.Join("/", group); group != "/"; group = path.Dir(group) {
				limit(read("sys/fs/cgroup", group, "cpu.max"))
			}
			limit(read("sys/fs/cgroup/cpu.max"))
		}
	}
	return cores
}
