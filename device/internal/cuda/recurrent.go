package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/round"
)

const (
	deltaThreads = 128 // which the kernel fixes
	convRows     = 16  // that a thread of the short convolution takes
)

// stateRun is some rows of a sequence that has the given rows in the batch.
type stateRun struct {
	row, rows int
	first     int // among those
	state     driver.Ptr
}

// stageRuns cuts the spans into runs of at most the given length. Kernels read them, and with them the states' addresses,
// from device memory, so that one graph serves every step.
func (b *Backend) stageRuns(spans []backend.StateSpan, length int) (table driver.Ptr, count int) {
	var runs []stateRun
	for _, s := range spans {
		for first := 0; first < s.Rows; first += length {
			runs = append(runs, stateRun{s.Row, s.Rows, first, address(s.State)})
		}
	}
	return b.stage(raw.Bytes(runs)), len(runs)
}

type shortConvArgs struct {
	dst, x, weight, bias, runs          driver.Ptr
	channels, taps, runRows, activation int
}

// ShortConv implements backend.Recurrent.
func (b *Backend) ShortConv(dst, x, weight, bias backend.View, act backend.Activation, spans []backend.StateSpan) {
	defer b.begin("ShortConv").end()
	taps, channels := weight.Rows()
	runRows := max(convRows, taps-1) // so that only a sequence's first run reads the state
	runs, count := b.stageRuns(spans, runRows)
	launch(b, kernel{"recurrent", "short_conv"}, grid{count, round.DivUp(channels, mapThreads), 1}, mapThreads,
		shortConvArgs{address(dst), address(x), address(weight), address(bias), runs, channels, taps, runRows, int(act)})
}

// DeltaStateLen implements backend.Recurrent. The state is the matrix, row by row.
func (*Backend) DeltaStateLen(keyDim, valueDim int) int { return keyDim * valueDim }

type deltaArgs struct {
	dst, qkv, gate, step, beta, decayRate, stepBias, norm, runs driver.Ptr
	keyHeads, keyDim, valueHeads, valueDim, tiled               int
	eps, keyEps                                                 float64
}

// GatedDeltaRule implements backend.Recurrent.
func (b *Backend) GatedDeltaRule(dst backend.View, r backend.DeltaRule, spans []backend.StateSpan) {
	defer b.begin("DeltaRule.Apply").end()
	runs, count := b.stageRuns(spans, dst.Shape[0])
	launch(b, kernel{"recurrent", "delta_rule"}, grid{count, r.ValueHeads, 1}, deltaThreads, deltaArgs{
		address(dst), address(r.QKV), address(r.Gate), address(r.Step), address(r.Beta),
		address(r.DecayRate), address(r.StepBias), address(r.Norm), runs,
		r.KeyHeads, r.KeyDim, r.ValueHeads, r.ValueDim, flag(r.Tiled), float64(r.Eps), backend.KeyEps,
	})
}
