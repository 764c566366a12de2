package device

import (
	"cmp"
	"slices"
	"time"

	"github.com/wick/wick/internal/backend"
)

// Timing is the time that a device spent in one tensor operation.
type Timing struct {
	Op    string // as in a *tensor.Error, such as "Linear"
	Calls int
	Total time.Duration
}

// StartProfile starts to time the operations on the device, from every goroutine. A GPU then waits for each
// operation before it starts the next, which slows a model down.
func (d *Device) StartProfile() { backend.ProfileOf(d).Start() }

// StopProfile returns the timings since [Device.StartProfile], the longest first.
func (d *Device) StopProfile() []Timing {
	var timings []Timing
	for op, total := range backend.ProfileOf(d).Stop() {
		timings = append(timings, Timing{op, total.Calls, total.Time})
	}
	slices.SortFunc(timings, func(a, b Timing) int { return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Op, b.Op)) })
	return timings
}
