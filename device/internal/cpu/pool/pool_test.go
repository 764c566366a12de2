package pool

import (
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"
)

func TestEveryTaskRunsOnceForEveryCaller(t *testing.T) {
	for _, c := range [][2]int{{1, 3}, {2, 2}, {4, 4}, {4, 9}, {20, 3}} {
		checkEveryTaskRunsOnce(t, New(c[0]), c[1])
	}
}

func checkEveryTaskRunsOnce(t *testing.T, p *Pool, count int) {
	var callers sync.WaitGroup
	for range count {
		callers.Go(func() {
			for n := range 200 {
				counts := make([]int, n)
				p.Range(n, 3, func(lo, hi int, _ *Scratch) {
					for i := lo; i < hi; i++ {
						counts[i]++
					}
				})
				for i, count := range counts {
					if count != 1 {
						t.Errorf("element %d of %d was visited %d times", i, n, count)
					}
				}
			}
		})
	}
	callers.Wait()
}

func TestAPanicReachesTheCallerAndSparesThePool(t *testing.T) {
	p := New(3)
	func() {
		defer func() {
			if v := recover(); v != "seven" {
				t.Errorf("recovered %v", v)
			}
		}()
		p.Run(20, func(task int, _ *Scratch) {
			if task == 7 {
				panic("seven")
			}
		})
	}()
	var ran atomic.Int32
	p.Run(5, func(int, *Scratch) { p.Run(4, func(int, *Scratch) { ran.Add(1) }) })
	if ran.Load() != 20 {
		t.Errorf("%d nested tasks ran, want 20", ran.Load())
	}
}

func TestIdleWorkersLeave(t *testing.T) {
	p := New(4)
	p.Run(8, func(int, *Scratch) {})
	for i := range p.seats {
		await(t, "the workers are still spinning", func() bool { return !p.seats[i].working.Load() })
	}
}

func await(t *testing.T, failure string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !ready(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(failure)
		}
	}
}

// A crowd is a caller whose tasks hold their threads, for a test to count them.
type crowd struct {
	present atomic.Int32
	stop    atomic.Bool
}

func (c *crowd) run(p *Pool) {
	for !c.stop.Load() {
		p.Run(64, func(int, *Scratch) {
			c.present.Add(1)
			defer c.present.Add(-1)
			if !c.stop.Load() {
				time.Sleep(3 * time.Millisecond)
			}
		})
	}
}

func TestCallersShareTheThreadsEvenly(t *testing.T) {
	p := New(6)
	var first, second crowd
	var callers sync.WaitGroup
	defer callers.Wait()
	defer first.stop.Store(true)
	defer second.stop.Store(true)

	callers.Go(func() { first.run(p) })
	await(t, "a lone caller does not get every thread", func() bool { return first.present.Load() == 6 })
	callers.Go(func() { second.run(p) })
	await(t, "two callers do not get half each", func() bool { return first.present.Load() == 3 && second.present.Load() == 3 })
	first.stop.Store(true)
	await(t, "the caller that stays does not get every thread", func() bool { return second.present.Load() == 6 })
}

func TestHugeScratchIsNotKept(t *testing.T) {
	p := New(1)
	for floats, kept := range map[int]bool{1 << 20: true, 16 << 20: false} {
		p.Run(1, func(_ int, s *Scratch) { s.Floats(floats) })
		if size := len(p.seats[0].caller.memory); size >= floats != kept {
			t.Errorf("after a task of %d floats, the pool keeps %d", floats, size)
		}
	}
}

func TestTheQuotaIsRoundedDown(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	for name, c := range map[string]struct {
		root fstest.MapFS
		want int
	}{
		"none":      {fstest.MapFS{"proc/self/cgroup": file("0::/\n"), "sys/fs/cgroup/cpu.max": file("max 100000\n")}, runtime.NumCPU()},
		"container": {fstest.MapFS{"proc/self/cgroup": file("0::/\n"), "sys/fs/cgroup/cpu.max": file("150000 100000\n")}, 1},
		"ancestor":  {fstest.MapFS{"proc/self/cgroup": file("0::/a/b\n"), "sys/fs/cgroup/a/cpu.max": file("50000 100000\n")}, 0},
		"version 1": {fstest.MapFS{"sys/fs/cgroup/cpu/cpu.cfs_quota_us": file("199000\n"), "sys/fs/cgroup/cpu/cpu.cfs_period_us": file("100000\n")}, 1},
	} {
		if got := quotaCores(c.root); got != c.want {
			t.Errorf("%s: got %d cores, want %d", name, got, c.want)
		}
	}
}

func TestSiblingsCountAsOneCore(t *testing.T) {
	root := fstest.MapFS{}
	for cpu, siblings := range map[string]string{"cpu0": "0,2", "cpu1": "1,3", "cpu2": "0,2"} {
		root["sys/devices/system/cpu/"+cpu+"/topology/thread_siblings_list"] = &fstest.MapFile{Data: []byte(siblings)}
	}
	if got := coresAmong(root, []int{0, 1, 2}); got != 2 {
		t.Errorf("got %d cores, want 2", got)
	}
}

func TestEfficiencyCoresAreLeftOut(t *testing.T) {
	for want, values := range map[int]map[string]uint32{
		8: {"hw.physicalcpu": 12, "hw.perflevel0.physicalcpu": 8, "hw.perflevel1.physicalcpu": 4},
		6: {"hw.physicalcpu": 6},
	} {
		got := performanceCores(func(name string) (uint32, error) {
			if value, ok := values[name]; ok {
				return value, nil
			}
			return 0, errors.ErrUnsupported
		})
		if got != want {
			t.Errorf("%v: got %d cores, want %d", values, got, want)
		}
	}
}

func FuzzCoreRecords(f *testing.F) {
	f.Add([]byte{40, 40, 56, 0}, []byte{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255, 255, 255, 1})
	f.Fuzz(func(t *testing.T, bodySizes, damaged []byte) {
		var records []byte
		for _, size := range bodySizes {
			records = binary.LittleEndian.AppendUint32(append(records, 0, 0, 0, 0), 8+uint32(size))
			records = append(records, make([]byte, size)...)
		}
		if got := countRecords(records); got != len(bodySizes) {
			t.Errorf("got %d cores, want %d", got, len(bodySizes))
		}
		if got := countRecords(damaged); got > len(damaged)/8 {
			t.Errorf("got %d cores from %d bytes", got, len(damaged))
		}
	})
}
