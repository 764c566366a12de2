package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"slices"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/raw"
)

const (
	// minGraphLaunches is the length below which a graph saves less than it costs to make.
	minGraphLaunches = 8
	// keptRecordings allows for the sizes that a busy model's steps come in.
	keptRecordings = 128
)

// recording is a list of launches, flattened so that two can be compared in one pass. Each is the function, the
// grid, the threads, and the words of its arguments.
type recording struct {
	words  []uint64
	starts []int // of each launch
}

const headerWords = 5

func (r *recording) add(f driver.Function, g grid, threads int, args []uint64) {
	r.starts = append(r.starts, len(r.words))
	r.words = append(r.words, uint64(f), uint64(g[0]), uint64(g[1]), uint64(g[2]), uint64(threads))
	r.words = append(r.words, args...)
}

func (r *recording) launches() int { return len(r.starts) }

func (r *recording) reset() { r.words, r.starts = r.words[:0], r.starts[:0] }

// last returns the latest launch, or nil.
func (r *recording) last() []uint64 {
	if len(r.starts) == 0 {
		return nil
	}
	return r.words[r.starts[len(r.starts)-1]:]
}

func (r *recording) dropLast() {
	last := len(r.starts) - 1
	r.words, r.starts = r.words[:r.starts[last]], r.starts[:last]
}

func (r *recording) queue(c driver.Context) error {
	for i, start := range r.starts {
		w := r.words[start:]
		if i+1 < len(r.starts) {
			w = r.words[start:r.starts[i+1]]
		}
		err := c.Launch(driver.Function(w[0]), grid{int(w[1]), int(w[2]), int(w[3])}, int(w[4]), w[headerWords:])
		if err != nil {
			return err
		}
	}
	return nil
}

// graphCache remembers recent recordings, and makes a graph of any that comes a second time.
type graphCache struct {
	recent []pastRecording // the latest first
	stats  Stats
}

type pastRecording struct {
	words []uint64
	graph driver.Graph // zero until the recording repeats
}

// Stats counts what a back end has asked of the driver.
type Stats struct {
	Launches    int // kernels launched one by one
	Captures    int // graphs made
	Replays     int // graphs launched
	Downloaded  int // bytes of results
	Allocations int // of device memory
	Bytes       int // device memory in buffers, idle ones included
}

// Stats returns the counts so far.
func (b *Backend) Stats() Stats {
	defer b.begin("Stats").end()
	stats := b.graphs.stats
	stats.Bytes = b.bytes
	return stats
}

func (g *graphCache) run(c driver.Context, r *recording) error {
	if grapher, ok := c.(driver.Grapher); ok && r.launches() >= minGraphLaunches {
		repeated, err := g.remember(grapher, r)
		if err != nil {
			return err
		}
		if repeated {
			return g.replay(grapher, func() error { return r.queue(c) })
		}
	}
	g.stats.Launches += r.launches()
	return r.queue(c)
}

// remember makes r the latest recording, and reports whether it was known.
func (g *graphCache) remember(c driver.Grapher, r *recording) (known bool, err error) {
	i := slices.IndexFunc(g.recent, func(p pastRecording) bool { return bytes.Equal(raw.Bytes(p.words), raw.Bytes(r.words)) })
	if known = i >= 0; !known {
		if len(g.recent) < keptRecordings {
			g.recent = append(g.recent, pastRecording{})
		}
		i = len(g.recent) - 1
		if g.recent[i].graph != 0 {
			err = c.DestroyGraph(g.recent[i].graph) // the driver lets a running graph finish
		}
		g.recent[i] = pastRecording{words: append(g.recent[i].words[:0], r.words...)}
	}
	latest := g.recent[i]
	copy(g.recent[1:], g.recent[:i])
	g.recent[0] = latest
	return known, err
}

// replay runs the latest recording as a graph. A graph is only faster, so if there is no memory to make one the
// launches run as they are.
func (g *graphCache) replay(c driver.Grapher, queue func() error) error {
	latest := &g.recent[0]
	if latest.graph == 0 {
		graph, err := c.Capture(queue)
		if errors.Is(err, driver.ErrOutOfMemory) {
			return queue()
		}
		if err != nil {
			return err
		}
		latest.graph = graph
		g.stats.Captures++
	}
	g.stats.Replays++
	return c.Replay(latest.graph)
}

func (g *graphCache) close(c driver.Context) (err error) {
	for _, p := range g.recent {
		if p.graph != 0 {
			err = cmp.Or(err, c.(driver.Grapher).DestroyGraph(p.graph))
		}
	}
	return err
}
