package cuda

import (
	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
)

var ropeKernel = kernel{"rope", "rope"}

type ropeArgs struct {
	dst, x, cos, sin                              driver.Ptr
	count, tokens, heads, dim, pairs, interleaved int
}

// RoPE implements backend.Fused.
func (b *Backend) RoPE(dst, x, cos, sin backend.View, interleaved bool) {
	defer b.begin("RoPE").end()
	shape := x.Shape[len(x.Shape)-3:]
	launchEach(b, ropeKernel, x.Len(), ropeArgs{
		address(dst), address(x), address(cos), address(sin),
		x.Len(), shape[0], shape[1], shape[2], cos.Shape[1], flag(interleaved),
	})
}
