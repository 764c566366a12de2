package cpu

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/internal/backend"
)

// BenchmarkConv2d takes its shapes from ResNet-50, ConvNeXt and MobileNet.
func BenchmarkConv2d(b *testing.B) {
	const batch = 8
	r, cpu := rand.New(rand.NewPCG(1, 1)), New(0)
	for _, c := range []struct{ side, in, out, kernel, stride, groups int }{
		{224, 3, 64, 7, 2, 1}, {56, 64, 64, 3, 1, 1}, {56, 64, 256, 1, 1, 1}, {56, 256, 64, 1, 1, 1}, {28, 128, 128, 3, 1, 1},
		{14, 256, 256, 3, 1, 1}, {14, 256, 1024, 1, 1, 1}, {7, 512, 512, 3, 1, 1}, {7, 2048, 512, 1, 1, 1},
		{56, 96, 96, 7, 1, 96}, {14, 384, 384, 7, 1, 384}, {112, 32, 32, 3, 1, 32},
	} {
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			side, depth := c.side/c.stride, c.kernel*c.kernel*c.in/c.groups
			x := floatView(normals(r, batch*c.side*c.side*c.in), batch, c.side, c.side, c.in)
			weight := floatView(normals(r, c.out*depth), c.out, c.kernel, c.kernel, c.in/c.groups)
			dst, bias := floatView(nil, batch, side, side, c.out), floatView(normals(r, c.out), c.out)
			geometry := backend.Conv2d{
				Stride: [2]int{c.stride, c.stride}, Dilation: [2]int{1, 1}, Padding: [2]int{c.kernel / 2, c.kernel / 2},
				Groups: c.groups, Activation: backend.ReLU,
			}
			for b.Loop() {
				cpu.Conv2d(dst, x, weight, bias, backend.View{}, geometry)
			}
			b.ReportMetric(float64(2*dst.Len()*depth*b.N)/float64(b.Elapsed()), "GFLOP/s")
		})
	}
}
