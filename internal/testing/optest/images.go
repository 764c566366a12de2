package optest

import (
	"fmt"
	"math/rand/v2"

	"github.com/wick/wick/nn"
	"github.com/wick/wick/tensor"
)

func imageCases(s *suite) {
	conv2dCases(s)
	imageLayerCases(s)
	poolCases(s)
	interpolateCases(s)
	gridCases(s)
	for _, x := range []input{random(2, 8, 2, 4), integers(0, 99, 4, 6, 2), random(2, 1, 4, 2, 2), random(3, 3, 3), random(4, 4)} {
		s.add("F.pixel_shuffle(a, 2)", func(a *T) *T { return tensor.PixelShuffle(a, 2) }, x)
		s.add("F.pixel_unshuffle(a, 2)", func(a *T) *T { return tensor.PixelUnshuffle(a, 2) }, x)
	}
}

func pair(p [2]int) string { return fmt.Sprintf("(%d, %d)", p[0], p[1]) }

func python(b bool) string { return map[bool]string{false: "False", true: "True"}[b] }

func randomPair(r *rand.Rand, lo, hi int) [2]int {
	return [2]int{lo + r.IntN(hi-lo+1), lo + r.IntN(hi-lo+1)}
}

func (s *suite) conv2d(o tensor.Conv2dOptions, inputs ...input) {
	s.add(fmt.Sprintf("F.conv2d(a.double(), b.double(), c.double(), %s, %s, %s, %d).float()",
		pair(o.Stride), pair(o.Padding), pair(o.Dilation), o.Groups),
		func(a, b, c *T) *T { return tensor.Conv2d(a, b, c, o) }, inputs...)
}

func (s *suite) convTransposed2d(o tensor.Conv2dOptions, inputs ...input) {
	s.add(fmt.Sprintf("F.conv_transpose2d(a.double(), b.double(), c.double(), %s, %s, %s, %d, %s).float()",
		pair(o.Stride), pair(o.Padding), pair(o.OutputPadding), o.Groups, pair(o.Dilation)),
		func(a, b, c *T) *T { return tensor.ConvTranspose2d(a, b, c, o) }, inputs...)
}

func conv2dCases(s *suite) {
	r := rand.New(rand.NewPCG(2, 2))
	for i := range 36 {
		o := tensor.Conv2dOptions{Stride: randomPair(r, 1, 3), Dilation: randomPair(r, 1, 2), Padding: randomPair(r, 0, 3), Groups: 1 << (i % 3)}
		k, out := randomPair(r, 1, 3), 4+4*(i/3%2)
		s.conv2d(o, random(1+i%2, 4, 5, 6), random(out, 4/o.Groups, k[0], k[1]).times(0.5), random(out))
		o.OutputPadding, o.Padding = randomPair(r, 0, i%2), randomPair(r, 0, 1)
		s.convTransposed2d(o, random(1+i%2, 4, 3, 4), random(4, 4/o.Groups, k[0], k[1]).times(0.5), random(4))
	}
	o := tensor.Conv2dOptions{Stride: [2]int{1, 1}, Dilation: [2]int{1, 1}, Padding: [2]int{1, 1}, Groups: 1}
	for _, inputs := range [][]input{
		{random(3, 4, 5), random(3, 3, 2, 2), random(3)},
		{random(0, 3, 4, 5), random(3, 3, 2, 2), random(3)},
		{random(1, 3, 4, 4).as(tensor.F16), random(3, 3, 3, 3).as(tensor.BF16), random(3).as(tensor.F16)},
		{random(1, 2, 4, 4), random(3, 3, 3, 3), random(3)},
		{random(1, 3, 4, 4), random(3, 3, 3, 3), random(2)},
		{random(1, 3, 1, 4), random(3, 3, 5, 3), random(3)},
		{random(4, 4), random(3, 3, 3, 3), random(3)},
		{random(1, 75, 3, 4), random(75, 75, 3, 3).times(0.03), random(75)}, // deeper than a block
		{random(2, 2, 21, 20), random(2, 2, 3, 3).times(0.25), random(2)},   // and taller
	} {
		s.conv2d(o, inputs...)
		s.convTransposed2d(o, inputs...)
	}
	for _, o.Padding = range [][2]int{{1, 1}, {0, 2}} { // wide enough for Winograd's method
		s.conv2d(o, random(2, 35, 7, 4), random(70, 35, 3, 3).times(0.03), random(70))
	}
	o.Padding, o.Groups = [2]int{3, 3}, 101
	s.conv2d(o, random(1, 101, 8, 9), random(101, 1, 7, 7).times(0.1), random(101))
	o.Padding, o.Groups = [2]int{}, 2
	s.conv2d(o, random(2, 6, 2, 3), random(18, 3, 1, 1), random(18))
	o.Stride, o.Groups = [2]int{16, 16}, 1
	s.conv2d(o, random(1, 3, 32, 49), random(200, 3, 16, 16).times(0.03), random(200))
}

func imageLayerCases(s *suite) {
	const norm = "norm = lambda x: F.batch_norm(x, d, e.abs(), c, d, eps=1e-3)\n"
	loadNorm := func(c, d, e *T) *nn.BatchNorm {
		stored := checkpoint{"weight": c, "bias": d, "running_mean": d, "running_var": e.Abs()}
		return load(stored, c.Device(), func(p nn.Params) *nn.BatchNorm { return nn.LoadBatchNorm(p, 8, 1e-3) })
	}
	for _, x := range []input{random(2, 8), random(2, 8, 3), random(2, 8, 3, 2), random(2, 7, 3)} {
		s.add(norm+"norm(a)", func(a, _, c, d, e *T) *T { return loadNorm(c, d, e).Forward(a) }, x, random(1), random(8), random(8), random(8))
	}
	for _, shape := range []struct{ groups, kernel int }{{1, 1}, {1, 3}, {8, 3}} {
		o := tensor.Conv2dOptions{Groups: shape.groups, Padding: [2]int{shape.kernel / 2, shape.kernel / 2}}
		s.add(norm+fmt.Sprintf(`o = dict(padding=%d, groups=%d)
y = norm(F.conv2d(a, b, c, **o))
y.relu(), (y + a).relu(), F.conv2d(a, b, **o), F.silu(F.conv_transpose2d(a, b, **o) + a)`, shape.kernel/2, o.Groups),
			func(a, b, c, d, e *T) []*T {
				loadConv := func(p nn.Params) *nn.Conv2d { return nn.LoadConv2d(p, 8, 8, shape.kernel, o) }
				folded := load(checkpoint{"weight": b, "bias": c}, a.Device(), loadConv).Fold(loadNorm(c, d, e))
				folded.Options.Activation = tensor.ReLU
				up := load(checkpoint{"weight": b}, a.Device(), func(p nn.Params) *nn.ConvTranspose2d {
					return nn.LoadConvTranspose2d(p, 8, 8, shape.kernel, o)
				})
				up.Options.Residual, up.Options.Activation = a, tensor.SiLU
				return []*T{folded.Forward(a), folded.ForwardResidual(a, a), load(checkpoint{"weight": b}, a.Device(), loadConv).Forward(a), up.Forward(a)}
			}, random(2, 8, 3, 4), random(8, 8/o.Groups, shape.kernel, shape.kernel).times(0.1), random(8), random(8), random(8))
	}
}

func poolCases(s *suite) {
	add := func(o tensor.PoolOptions, x input) {
		s.add(fmt.Sprintf("F.max_pool2d(a, %s, %s, %s, %s, %s)", pair(o.Kernel), pair(o.Stride), pair(o.Padding), pair(o.Dilation), python(o.Ceil)),
			func(a *T) *T { return tensor.MaxPool2d(a, o) }, x).within(exactly)
		plain := o
		plain.Dilation = [2]int{}
		s.add(fmt.Sprintf("F.avg_pool2d(a, %s, %s, %s, %s, %s)", pair(o.Kernel), pair(o.Stride), pair(o.Padding), python(o.Ceil), python(!o.ExcludePadding)),
			func(a *T) *T { return tensor.AvgPool2d(a, plain) }, x)
	}
	r := rand.New(rand.NewPCG(3, 3))
	for i := range 40 {
		add(tensor.PoolOptions{
			Kernel: randomPair(r, 1+i%5/2, 4), Stride: randomPair(r, 1, 3), Padding: randomPair(r, 0, 1),
			Dilation: randomPair(r, 1, 2), Ceil: i%2 == 0, ExcludePadding: i%4 < 2,
		}, random(1+i%2, 1+i%8/7*9, 5+i%3, 7))
	}
	o := tensor.PoolOptions{Kernel: [2]int{2, 2}, Stride: [2]int{2, 2}, Dilation: [2]int{1, 1}}
	for _, x := range []input{holes.shaped(1, 4, 4), random(0, 2, 4, 4), random(2, 1, 4), random(4, 4)} {
		add(o, x)
	}
	for _, size := range [][2]int{{1, 1}, {3, 2}, {5, 7}, {8, 11}} {
		s.add(fmt.Sprintf("F.adaptive_avg_pool2d(a, %s), F.adaptive_max_pool2d(a, %[1]s)", pair(size)), func(a *T) []*T {
			return []*T{tensor.AdaptiveAvgPool2d(a, size[0], size[1]), tensor.AdaptiveMaxPool2d(a, size[0], size[1])}
		}, random(2, 2, 5, 7))
	}
}

var modeNames = []string{"nearest", "nearest-exact", "bilinear", "bicubic"}

func interpolateCases(s *suite) {
	for mode, name := range modeNames {
		for flags := range 4 {
			o := tensor.InterpolateOptions{Mode: tensor.Interpolation(mode), AlignCorners: flags&1 != 0, Antialias: flags&2 != 0}
			arguments := fmt.Sprintf("mode='%s', align_corners=%s or None, antialias=%s", name, python(o.AlignCorners), python(o.Antialias))
			for _, size := range [][2]int{{3, 4}, {7, 13}, {1, 2}, {10, 30}, {14, 5}} {
				s.add(fmt.Sprintf("F.interpolate(a, %s, %s)", pair(size), arguments),
					func(a *T) *T { return tensor.Interpolate(a, size[0], size[1], o) }, random(1, 2, 7, 13))
			}
			scaled := o
			scaled.Scale = [2]float64{1.7, 0.62}
			s.add("F.interpolate(a, scale_factor=(1.7, 0.62), "+arguments+")",
				func(a *T) *T { return tensor.Interpolate(a, 5, 4, scaled) }, random(2, 9, 3, 7))
		}
	}
}

func gridCases(s *suite) {
	for _, mode := range []tensor.Interpolation{tensor.Nearest, tensor.Bilinear, tensor.Bicubic} {
		for outside, name := range []string{"zeros", "border", "reflection"} {
			for _, align := range []bool{false, true} {
				o := tensor.GridSampleOptions{Outside: tensor.Outside(outside), AlignCorners: align}
				for _, x := range []input{random(2, 3, 4, 5), random(2, 9, 1, 2), random(1, 3, 4, 5)} {
					s.add(fmt.Sprintf("F.grid_sample(a, b, '%s', '%s', %s)", modeNames[mode], name, python(align)),
						func(a, b *T) *T { return tensor.GridSample(a, b, mode, o) }, x, random(2, 3, 4, 2))
				}
			}
		}
	}
}
