package cuda

import (
	"unsafe"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// Some operations take over the launch that made their input, if it is the latest in the recording. The fused kernel
// still stores that input, so nothing else can tell. But its blocks run in any order, and the first operation's operands
// may have been freed and handed out again, so launches are fused only if no block writes what another reads.

// lastLaunch returns the arguments of the latest launch if it is of kernel k, and otherwise nil. They last until the next.
func lastLaunch[Args any](b *Backend, k kernel) *Args {
	words := b.recording.last()
	if words == nil || driver.Function(words[0]) != b.functions[k] {
		return nil
	}
	return (*Args)(unsafe.Pointer(&words[headerWords]))
}

// floats is some consecutive F32 elements in device memory.
type floats struct {
	start driver.Ptr
	count int
}

func (f floats) end() driver.Ptr { return f.start + driver.Ptr(4*f.count) }

func (f floats) overlaps(others ...floats) bool {
	for _, other := range others {
		if f.start < other.end() && other.start < f.end() {
			return true
		}
	}
	return false
}

// takeSum takes over the addition that made a norm's input, if there is one, and returns its terms.
func (b *Backend) takeSum(norm *normArgs, rows int) (first, second driver.Ptr, ok bool) {
	add, count := lastLaunch[binaryArgs](b, kernel{"elementwise", "binary_f32"}), rows*norm.columns
	if add == nil || add.op != int(backend.Add) || add.dst.data != norm.x || add.dst.dtype != int(dtype.F32) {
		return 0, 0, false
	}
	if add.walk.rank != 1 || add.walk.dims[0] != (dimension{count, [...]int{1, 1, 1}}) {
		return 0, 0, false
	}
	first, second = add.x.data, add.y.data
	for _, term := range [...]floats{{first, count}, {second, count}} {
		if dst := (floats{norm.dst, count}); dst != term && dst.overlaps(term) {
			return 0, 0, false
		}
	}
	if (floats{norm.x, count}).overlaps(floats{norm.weight, norm.columns}, floats{norm.bias, norm.columns}) {
		return 0, 0, false
	}
	b.recording.dropLast()
	return first, second, true
}

// takeRotations takes over the RoPE that made a store's keys, if there is one, and then one before it, as of the queries.
func (b *Backend) takeRotations(store *storeArgs) {
	k, values := lastLaunch[ropeArgs](b, ropeKernel), floats{store.values, store.keys.count}
	if k == nil || k.dst != store.keys.x || k.count != values.count || k.written().overlaps(values) {
		return
	}
	if k.tokens != store.keys.tokens || k.heads != store.keys.heads || k.dim != store.keys.dim {
		return
	}
	store.keys = *k
	b.recording.dropLast()

	k, q := &store.keys, lastLaunch[ropeArgs](b, ropeKernel)
	if q == nil || q.tokens != k.tokens || q.count != q.tokens*q.heads*q.dim {
		return
	}
	if q.written().overlaps(values, k.written()) || k.reads(q.written()) || q.reads(k.written()) {
		return
	}
	store.queries = *q
	b.recording.dropLast()
}

func (r *ropeArgs) written() floats { return floats{r.dst, r.count} }

func (r *ropeArgs) reads(f floats) bool {
	angles := r.tokens * r.pairs
	return f.overlaps(floats{r.x, r.count}, floats{r.cos, angles}, floats{r.sin, angles})
}
