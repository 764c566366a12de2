package memory

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/internal/backend"
)

func TestDiscardingLeavesTheOtherWeightsWhole(t *testing.T) {
	var a Arena
	random, live := rand.New(rand.NewPCG(1, 2)), map[byte]*backend.Buffer{}
	for range 400 {
		mark := byte(1 + random.IntN(5))
		if buf := live[mark]; buf != nil {
			a.Discard(buf)
			delete(live, mark)
		} else {
			buf = a.Alloc(leastMapped - 1000 + random.IntN(20_000))
			if bytes.Count(buf.Host, []byte{0}) != buf.Size {
				t.Fatal("a new buffer is not zeroed")
			}
			copy(buf.Host, bytes.Repeat([]byte{mark}, buf.Size))
			live[mark] = buf
		}
		for mark, buf := range live {
			if bytes.Count(buf.Host, []byte{mark}) != buf.Size {
				t.Fatal("a buffer has lost its contents")
			}
		}
	}
	for _, buf := range live {
		a.Discard(buf)
	}
	if c := a.current.Value(); c != nil && c.memory != nil {
		t.Error("an empty chunk is still mapped")
	}
}
