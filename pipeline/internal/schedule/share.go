package schedule

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/wick/wick/device"
	"github.com/wick/wick/pipeline/internal/life"
)

// Schedulers that share a budget see what each other's caches took at their latest steps, and none waits for another.
// Finished jobs' caches go first, from whichever has the most. Each scheduler may then run jobs in the room that the
// others leave, or in an even part of the budget, and may always run one job that fits alone.

// A share is what one scheduler holds of a device's budget.
type share struct {
	device            *device.Device          // nil if its budget is its own
	owner             weak.Pointer[Scheduler] // so that a model that is dropped without Close is still collected
	running, finished atomic.Int64            // bytes
}

var (
	sharesMu sync.Mutex
	shares   = map[*device.Device][]*share{}
)

func (s *Scheduler) join() {
	if s.share = new(share); !s.config.SharesBudget {
		return
	}
	s.share.device, s.share.owner = s.device, weak.Make(s)
	runtime.AddCleanup(s, (*share).leave, s.share)
	sharesMu.Lock()
	defer sharesMu.Unlock()
	shares[s.device] = append(shares[s.device], s.share)
}

func (h *share) leave() {
	sharesMu.Lock()
	defer sharesMu.Unlock()
	if shares[h.device] = without(shares[h.device], h); len(shares[h.device]) == 0 {
		delete(shares, h.device)
	}
}

func (h *share) others() []*share {
	sharesMu.Lock()
	defer sharesMu.Unlock()
	return without(slices.Clone(shares[h.device]), h)
}

func (h *share) heldByOthers() (bytes int) {
	for _, other := range h.others() {
		bytes += int(other.running.Load() + other.finished.Load())
	}
	return bytes
}

// declare tells the others what the caches take, and returns their sum.
func (s *Scheduler) declare(running []*sequence) int {
	inUse, kept := bytesOf(running), bytesOf(s.finished)
	s.share.running.Store(int64(inUse))
	s.share.finished.Store(int64(kept))
	return inUse + kept
}

// room returns the bytes that the running jobs may take together.
func (s *Scheduler) room() int {
	left, busy := s.config.CacheBudget, 1
	for _, other := range s.share.others() {
		if bytes := int(other.running.Load()); bytes > 0 {
			left, busy = left-bytes, busy+1
		}
	}
	return max(left, s.config.CacheBudget/busy)
}

// forgetElsewhere frees a finished job's cache in an idle scheduler that keeps more than this one, if there is any.
// A busy one frees its own.
func (s *Scheduler) forgetElsewhere() bool {
	kept := int64(bytesOf(s.finished))
	return slices.ContainsFunc(s.share.others(), func(other *share) bool {
		if other.finished.Load() <= kept {
			return false
		}
		owner := other.owner.Value()
		return owner != nil && owner.forgetIfIdle()
	})
}

func (s *Scheduler) forgetIfIdle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.active || len(s.finished) == 0 {
		return false
	}
	if life.Contain(func() error { s.forgetOldest(); return nil }) != nil {
		s.finished = nil // The fault is no concern of the model that needs the room.
	}
	s.stats.CacheBytes = s.declare(nil)
	return true
}
