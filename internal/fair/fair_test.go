package fair

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestShortWorkGoesFirstAndLongWorkInOrder(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	synctest.Test(t, func(t *testing.T) {
		q, proceed := &Queue{brief: time.Millisecond}, make(chan struct{})
		finished := make(chan string, 8)
		start := func(ctx context.Context, name string, expected time.Duration, f func(context.Context) error) {
			go func() {
				err := q.Run(ctx, expected, func(ctx context.Context) error {
					defer func() { finished <- name }()
					return f(ctx)
				})
				if errors.Is(err, context.Canceled) {
					finished <- "cancelled"
				}
			}()
			synctest.Wait()
		}
		start(t.Context(), "first", time.Minute, func(ctx context.Context) error {
			<-proceed
			return Yield(ctx)
		})
		start(t.Context(), "grown", 0, func(ctx context.Context) error { return Expect(ctx, time.Hour) })
		start(t.Context(), "last", time.Second, Yield)
		start(t.Context(), "short", 2*time.Millisecond, Yield)
		start(t.Context(), "brief", 0, Yield)
		unwanted, cancel := context.WithCancel(t.Context())
		start(unwanted, "unwanted", time.Second, Yield)
		cancel()
		synctest.Wait()
		close(proceed)
		synctest.Wait()
		close(finished)
		var got []string
		for name := range finished {
			got = append(got, name)
		}
		if want := []string{"brief", "cancelled", "short", "first", "grown", "last"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
