// Package hostmemory says how much memory the process can have, within the machine's and its control groups' limits.
package hostmemory

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// Memory is a measurement, in bytes. Pages of files do not count as used, because the system can drop them.
type Memory struct {
	Total     int
	Available int // without swapping
	Most      int // that the process can still take before it is killed
}

// Measure returns the memory as it is now. If the system does not say, there is no limit.
func Measure() Memory {
	m := Memory{math.MaxInt, math.MaxInt, math.MaxInt}
	if host, err := mem.VirtualMemory(); err == nil {
		m = Memory{int(host.Total), int(host.Available), int(host.Total)}
		if runtime.GOOS == "linux" { // The others' swap grows as it is needed.
			m.Most = int(host.Available + host.SwapFree)
		}
	}
	return m.withinGroups(os.DirFS("/"))
}

// withinGroups applies the limits of the process's cgroup and its ancestors, of either version.
func (m Memory) withinGroups(root fs.FS) Memory {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...)) // No file, no limit.
		return string(text)
	}
	for line := range strings.Lines(read("proc/self/cgroup")) {
		_, line, _ = strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(line, ":")
		files, limits := groupFiles[controller]
		for group = path.Join("/", group); limits; group, limits = path.Dir(group), group != "/" {
			var limit int
			if _, err := fmt.Sscan(read(files.folder, group, files.limit), &limit); err != nil {
				continue
			}
			stats := read(files.folder, group, "memory.stat")
			left := max(0, limit-statistic(stats, files.anonymous)-statistic(stats, files.shared))
			m = Memory{min(m.Total, limit), min(m.Available, left), min(m.Most, left)}
		}
	}
	return m
}

// groupFiles says where a group's figures are, by its controller. Version 2 has one hierarchy, without a name.
var groupFiles = map[string]struct{ folder, limit, anonymous, shared string }{
	"":       {"sys/fs/cgroup", "memory.max", "anon", "shmem"},
	"memory": {"sys/fs/cgroup/memory", "memory.limit_in_bytes", "total_rss", "total_shmem"},
}

func statistic(stats, name string) (value int) {
	_, rest, _ := strings.Cut("\n"+stats, "\n"+name+" ")
	_, _ = fmt.Sscan(rest, &value) // An absent one is zero.
	return value
}
