package cpu

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wick/wick/internal/backend"
)

// These rows are too long for one block of depth, and do not suit Dot. One thread takes all the columns at once, and
// eight take a few each.
func TestThreadsDoNotChangeWhereABiasIsAdded(t *testing.T) {
	const m, n, k = 2, 200, 701
	r := rand.New(rand.NewPCG(7, 7))
	x, weight, bias := floatView(normals(r, m*k), m, k), floatView(normals(r, n*k), n, k), floatView(normals(r, n), n)
	with := func(threads int) []float32 {
		dst := floatView(nil, m, n)
		New(threads).Linear(x, backend.SiLU, []backend.Product{{Dst: dst, Weight: weight, Bias: bias}})
		return floats(dst)
	}
	if !slices.Equal(with(1), with(8)) {
		t.Error("one thread and eight give different results")
	}
}
