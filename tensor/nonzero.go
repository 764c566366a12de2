package tensor

import (
	"bytes"
	"slices"

	"github.com/wick/wick/internal/raw"
)

// NonZero returns the positions of the elements other than zero, in row-major order: I64 [count, t.Rank()]. The shape
// depends on the elements, so on a GPU it waits for them, and finds the positions on the host.
func (t *Tensor) NonZero() *Tensor {
	op := begin("NonZero", t)
	defer op.end()
	mask := op.dense(t, Bool)
	flags := make([]byte, mask.Len())
	op.download(flags, mask)
	out := op.result(I64, bytes.Count(flags, []byte{1}), t.Rank())
	if out.Len() == 0 {
		return out
	}
	positions, last := make([]int, 0, out.Len()), t.Rank()-1
	at := make([]int, t.Rank())
	for row := range slices.Chunk(flags, t.view.Shape[last]) {
		for i, flag := range row {
			if flag != 0 {
				at[last] = i
				positions = append(positions, at...)
			}
		}
		for axis := last - 1; axis >= 0; axis-- {
			at[axis]++
			if at[axis] < t.view.Shape[axis] {
				break
			}
			at[axis] = 0
		}
	}
	op.backend.Upload(out.view.Buf, raw.Bytes(positions))
	return out
}
