package cuda

import (
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

// Route implements backend.Mixtures.
func (b *Backend) Route(_, _, _ backend.View, _ bool) {
	panic(fault.New("Route", "is not implemented on CUDA"))
}

// MixExperts implements backend.Mixtures.
func (b *Backend) MixExperts(_, _, _, _ backend.View, _ *backend.Experts, _ bool) {
	panic(fault.New("MixExperts", "is not implemented on CUDA"))
}
