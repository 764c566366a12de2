package life

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
)

func TestCloseWaitsForThePassAndEndsTheCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, proceed, ended := New(func(calls int) bool { return calls > 2 }), make(chan struct{}), make(chan error, 2)
		var events []string
		for _, name := range []string{"file", "weights"} {
			l.Defer(func() error { events = append(events, name); return nil })
		}
		wait := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
		for range 2 {
			go func() { ended <- l.Call(t.Context(), wait) }()
		}
		go func() { _ = l.Run(func() error { <-proceed; events = append(events, "pass"); return nil }) }()
		synctest.Wait()
		if err := l.Call(t.Context(), wait); !errors.Is(err, ErrBusy) {
			t.Errorf("a third call: %v", err)
		}

		go l.Close()
		synctest.Wait()
		for i, err := range []error{<-ended, <-ended, l.Call(t.Context(), wait), l.Run(func() error { return nil })} {
			if !errors.Is(err, ErrClosed) {
				t.Errorf("%d: got %v", i, err)
			}
		}
		close(proceed)
		if err := l.Close(); err != nil || !slices.Equal(events, []string{"pass", "weights", "file"}) {
			t.Errorf("got %v, after %v", err, events)
		}
	})
}

func TestAPanicIsAnErrorAndHoldsNothingUp(t *testing.T) {
	l, released := New(func(int) bool { return false }), false
	l.Defer(func() error { released = true; return nil })
	l.Defer(func() error { panic("in a release") })
	if err := l.Run(func() error { panic("in a pass") }); err == nil || !strings.Contains(err.Error(), "life_test.go") {
		t.Errorf("got %v", err)
	}
	if err := l.Call(t.Context(), func(context.Context) error { return l.Close() }); err == nil || !released {
		t.Errorf("got %v; released: %v", err, released)
	}
}
