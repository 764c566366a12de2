package mapped

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestScratchIsReusedAndThenReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// mark returns what the first of n bytes held, and overwrites it.
		mark := func(n int, with byte) (was byte) {
			if err := Scratch(n, func(b []byte) error { was, b[0], b[n-1] = b[0], with, with; return nil }); err != nil {
				t.Fatal(err)
			}
			return was
		}
		mark(1<<16, 1)
		time.Sleep(spareLife / 2)
		if was := mark(100, 2); was != 1 {
			t.Errorf("a smaller scratch began with %d, so it is not the same memory", was)
		}
		err := Scratch(100, func(outer []byte) error {
			time.Sleep(2 * spareLife) // the earlier calls' timers must leave it alone
			if mark(100, 3); outer[0] != 2 {
				t.Error("two calls at once share memory")
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		mark(1<<20, 4)
		time.Sleep(2 * spareLife)
		if spare.Load() != nil {
			t.Error("the memory was never released")
		}
	})
}
