package backend

import (
	"sync"
	"sync/atomic"
	"time"
)

// Profile adds up the time that a device spends in each operation, while it is running.
type Profile struct {
	running atomic.Bool
	mu      sync.Mutex
	totals  map[string]Total
}

// Total is what a Profile knows of one operation.
type Total struct {
	Calls int
	Time  time.Duration
}

// Start begins afresh.
func (p *Profile) Start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.totals = map[string]Total{}
	p.running.Store(true)
}

// Running reports whether operations should be timed.
func (p *Profile) Running() bool { return p.running.Load() }

// Add records a call.
func (p *Profile) Add(op string, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.totals != nil {
		p.totals[op] = Total{p.totals[op].Calls + 1, p.totals[op].Time + elapsed}
	}
}

// Stop returns the totals by operation.
func (p *Profile) Stop() map[string]Total {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running.Store(false)
	totals := p.totals
	p.totals = nil
	return totals
}
