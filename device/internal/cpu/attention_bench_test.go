package cpu

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/dtype"
)

// BenchmarkAttend cycles through the caches of many layers, as a model does.
func BenchmarkAttend(b *testing.B) {
	const headDim = 64
	r := rand.New(rand.NewPCG(1, 1))
	for _, c := range []struct{ heads, group, length, rows int }{{3, 3, 4096, 1}, {32, 1, 1024, 1}, {8, 4, 2048, 1}, {3, 3, 512, 512}} {
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			cpu, layout := New(0), backend.PageLayout{DType: dtype.F16, Heads: c.heads, HeadDim: headDim}
			kv := floatView(normals(r, c.length*c.heads*headDim), c.length, c.heads, headDim)
			layers := make([][]backend.Span, 30)
			for i := range layers {
				span := backend.Span{Rows: c.length, Len: c.length}
				for range c.length / backend.PageTokens {
					span.Pages = append(span.Pages, cpu.AllocPooled(cpu.PageSize(layout)))
				}
				layers[i] = []backend.Span{span}
				cpu.StoreKV(kv, kv, layout, layers[i])
				layers[i][0].Rows = c.rows
			}
			q := floatView(normals(r, c.rows*c.heads*c.group*headDim), c.rows, c.heads*c.group, headDim)
			dst := floatView(nil, q.Shape...)
			b.SetBytes(int64(c.length / backend.PageTokens * cpu.PageSize(layout)))
			for i := 0; b.Loop(); i++ {
				cpu.Attend(dst, q, layout, layers[i%len(layers)], backend.Attention{Scale: 0.125, Causal: true})
			}
		})
	}
}
