//go:build !amd64

package quant

func (b *batch) round(r *residuals, on *grids) { b.roundPortable(r, on) }
