package api

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestABudgetLetsSmallClaimsPassLargeOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const mib = 1 << 20
		b := newBudget(16 * mib)
		release := must(b.claim(t.Context(), 100*mib))
		ctx, cancel := context.WithCancel(t.Context())
		results := make(chan error, 2)
		for _, ctx := range []context.Context{ctx, t.Context()} {
			go func() {
				_, err := b.claim(ctx, 8*mib)
				results <- err
			}()
		}
		synctest.Wait()
		if must(b.claim(t.Context(), mib)); len(results) > 0 || b.inUse() != 9*mib {
			t.Fatalf("%d bytes are held", b.inUse())
		}
		if cancel(); !errors.Is(<-results, context.Canceled) {
			t.Error("a claim outlived its request")
		}
		if release(); <-results != nil || b.inUse() != 9*mib {
			t.Errorf("after a release, %d bytes are held", b.inUse())
		}
	})
}
