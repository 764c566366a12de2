package hostmemory

import (
	"testing"
	"testing/fstest"
)

func TestTheTightestGroupLimitsTheMemory(t *testing.T) {
	machine := Memory{Total: 1000, Available: 800, Most: 900}
	for name, c := range map[string]struct {
		files map[string]string
		want  Memory
	}{
		"no groups": {nil, machine},
		"no limit":  {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, machine},
		"a container, whose page cache does not count": {map[string]string{
			"proc/self/cgroup":          "0::/\n",
			"sys/fs/cgroup/memory.max":  "500\n",
			"sys/fs/cgroup/memory.stat": "anon 100\nfile 390\nshmem 10\nactive_anon 70\n",
		}, Memory{500, 390, 390}},
		"a parent that others have filled": {map[string]string{
			"proc/self/cgroup":              "0::/a/b\n",
			"sys/fs/cgroup/a/b/memory.max":  "500\n",
			"sys/fs/cgroup/a/memory.max":    "700\n",
			"sys/fs/cgroup/a/memory.stat":   "anon 750\n",
			"sys/fs/cgroup/a/b/memory.stat": "anon 1\n",
		}, Memory{500, 0, 0}},
		"version 1, mounted at the container's own group": {map[string]string{
			"proc/self/cgroup":                           "5:cpu:/docker/x\n4:memory:/docker/x\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "950\n",
			"sys/fs/cgroup/memory/memory.stat":           "rss 1\ntotal_rss_huge 2\ntotal_rss 100\n",
		}, Memory{950, 800, 850}},
	} {
		root := fstest.MapFS{}
		for file, text := range c.files {
			root[file] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := machine.withinGroups(root); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestThisMachineHasMemory(t *testing.T) {
	if m := Measure(); m.Available <= 0 || m.Available > m.Total || m.Total > 1<<50 {
		t.Errorf("got %+v", m)
	}
}
