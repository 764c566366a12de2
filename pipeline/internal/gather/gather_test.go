package gather

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
)

var errNegative = errors.New("negative")

// held is a queue that doubles numbers, and whose first pass, of the input 0, waits for release.
type held struct {
	*Queue[int, int]
	release chan struct{}
	passes  [][]int
	results []string
}

func newHeld(t *testing.T, budget int) *held {
	h := &held{release: make(chan struct{}), results: make([]string, 0, 10)}
	h.Queue = New(budget, func(inputs []int) (outputs []int, err error) {
		<-h.release
		h.passes = append(h.passes, inputs)
		for _, n := range inputs {
			if n < 0 {
				return nil, errNegative
			}
			outputs = append(outputs, 2*n)
		}
		return outputs, nil
	})
	h.submit(t.Context(), 0)
	return h
}

func (h *held) submit(ctx context.Context, inputs ...int) {
	h.results = append(h.results, "")
	result := &h.results[len(h.results)-1]
	go func() { *result = fmt.Sprint(h.Run(ctx, inputs, len(inputs), len(inputs))) }()
	synctest.Wait()
}

func (h *held) check(t *testing.T, passes string, results ...string) {
	t.Helper()
	close(h.release)
	synctest.Wait()
	if fmt.Sprint(h.passes[1:]) != passes || !slices.Equal(h.results[1:], results) {
		t.Errorf("got the passes %v and results %q, want %v and %q", h.passes[1:], h.results[1:], passes, results)
	}
}

func TestWaitingCallersSharePassesWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t, 3)
		for _, inputs := range [][]int{{1}, {2, 3}, {4}, {5, 6, 7, 8}} {
			h.submit(t.Context(), inputs...)
		}
		h.check(t, "[[1 2 3] [4] [5 6 7 8]]", "[2] <nil>", "[4 6] <nil>", "[8] <nil>", "[10 12 14 16] <nil>")
	})
}

func TestSmallCallsPassLargeOnesWithoutStarvingThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t, 2)
		for _, inputs := range [][]int{{1, 1}, {2, 2}, {3, 3}, {4}, {5}, {6}, {7}} {
			h.submit(t.Context(), inputs...)
		}
		h.check(t, "[[1 1] [4 5] [2 2] [6 7] [3 3]]",
			"[2 2] <nil>", "[4 4] <nil>", "[6 6] <nil>", "[8] <nil>", "[10] <nil>", "[12] <nil>", "[14] <nil>")
	})
}

func TestAFaultOrACancellationEndsOneCallOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHeld(t, 9)
		ctx, cancel := context.WithCancel(t.Context())
		h.submit(t.Context(), -1)
		h.submit(ctx, 2)
		h.submit(t.Context(), 3)
		cancel()
		h.check(t, "[[-1 3] [-1] [3]]", "[] negative", "[] context canceled", "[6] <nil>")
	})
}
