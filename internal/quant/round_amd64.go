package quant

import "golang.org/x/sys/cpu"

//go:generate go run -C ../../device/internal/cpu/asmgen ./quant -out ../../../../internal/quant/avx2_amd64.s -stubs ../../../../internal/quant/avx2_amd64.go -pkg quant

func (b *batch) round(r *residuals, on *grids) {
	if cpu.X86.HasAVX2 {
		roundAVX2(&r.wq[0], &on.step[0], &b.x[0][0], &b.w[0][0], b.n, b.top)
	} else {
		b.roundPortable(r, on)
	}
}
