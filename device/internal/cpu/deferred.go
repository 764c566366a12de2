package cpu

import (
	"sync"
	"sync/atomic"

	"github.com/wick/wick/device/internal/cpu/gemm"
	"github.com/wick/wick/device/internal/cpu/pool"
	"github.com/wick/wick/device/internal/cpu/qgemm"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/internal/round"
)

// panelRows is how many rows of a deferred matrix are interleaved at once: whole groups, for every set of kernels.
const panelRows = 32

// The states of a panel.
const (
	inFile = iota
	beingPacked
	packed
)

// A deferred matrix lies in a mapped file, in GGUF's layout. The first product that reads a panel interleaves it, and
// keeps the result if there is memory to spare. So a model starts at once, takes no memory for rows that are only
// looked up or for experts that are never chosen, and runs from the file as far as it does not fit.
type deferred struct {
	backend *Backend
	layout  qgemm.Weights // without data
	rows    int
	source  []byte
	evict   func(part []byte)
	panels  []atomic.Uint32

	allocate func() *backend.Buffer // the home of the packed panels, made once
	home     atomic.Pointer[backend.Buffer]
}

// ImportDeferred implements backend.Deferrer.
func (b *Backend) ImportDeferred(d dtype.DType, rows, cols int, data []byte, evict func([]byte)) *backend.Buffer {
	m := &deferred{
		backend: b, layout: qgemm.Weights{DType: d, Cols: cols, Kernels: qgemm.Active()}, rows: rows,
		source: data, evict: evict, panels: make([]atomic.Uint32, round.DivUp(rows, panelRows)),
	}
	m.allocate = sync.OnceValue(func() *backend.Buffer {
		m.home.Store(b.weights.Alloc(m.layout.Size(rows)))
		return m.home.Load()
	})
	return &backend.Buffer{Size: len(data), Private: &packing{kernels: m.layout.Kernels, deferred: m}}
}

// multiply is qgemm.Multiply.
func (m *deferred) multiply(c gemm.Matrix, x []qgemm.Block, tokens, first, n int, s *pool.Scratch) {
	for row, end := first, first+n; row < end; {
		panel, next := row/panelRows, row/panelRows+1
		mark, w := s.Mark(), m.layout
		if m.panels[panel].Load() == packed {
			for next*panelRows < end && m.panels[next].Load() == packed {
				next++
			}
			w.Data = m.home.Load().Host[w.Size(panel*panelRows):]
		} else {
			w.Data = m.pack(panel, s)
		}
		count := min(next*panelRows, end) - row
		qgemm.Multiply(c.From(0, row-first), x, w, tokens, row%panelRows, count, s)
		s.Rewind(mark)
		row += count
	}
}

// pack interleaves a panel: for good, or as scratch if memory is short or another thread is doing the same.
func (m *deferred) pack(panel int, s *pool.Scratch) []byte {
	w, first := m.layout, panel*panelRows
	rows := min(panelRows, m.rows-first)
	keep := m.backend.weights.HasRoom() && m.panels[panel].CompareAndSwap(inFile, beingPacked)
	if keep {
		w.Data = m.allocate().Host[w.Size(first):]
	} else {
		w.Data = s.Bytes(w.Size(rows))
	}
	w.WriteRows(0, rows, m.source[w.DType.Bytes(first*w.Cols):])
	if keep {
		m.panels[panel].Store(packed)
		m.backend.spent.add(m, w.Size(rows))
	}
	return w.Data
}

func (m *deferred) readRow(dst []float32, row int) {
	w := m.layout
	if m.panels[row/panelRows].Load() == packed {
		w.Data = m.home.Load().Host
		w.ReadRow(dst, row)
		return
	}
	size := w.DType.Bytes(w.Cols)
	quant.Dequantize(w.DType, dst, m.source[row*size:][:size])
}

func (m *deferred) discard() {
	if home := m.home.Load(); home != nil {
		m.backend.weights.Discard(home)
	}
}

// spentPages gives back the files' pages behind panels that have been packed. It waits for a few megabytes of them,
// since giving back any interrupts every thread.
type spentPages struct {
	mu       sync.Mutex
	bytes    int
	matrices map[*deferred]struct{}
}

func (p *spentPages) add(m *deferred, bytes int) {
	const enough = 16 << 20
	p.mu.Lock()
	if p.matrices == nil {
		p.matrices = map[*deferred]struct{}{}
	}
	p.matrices[m] = struct{}{}
	var due map[*deferred]struct{}
	if p.bytes += bytes; p.bytes >= enough {
		due, p.matrices, p.bytes = p.matrices, nil, 0
	}
	p.mu.Unlock()
	for m := range due {
		m.evict(m.source)
	}
}
