package optest

import "github.com/wick/wick/tensor"

func copyCases(s *suite) {
	for _, pair := range [][]input{
		{random(2, 3), random(2, 3)}, {random(2, 3), random(1, 3)}, {random(2, 0), random(2, 2)}, {random(), random()},
		{random(2, 3), random(3)}, {holes.as(tensor.F16), integers(0, 9, 4, 4)}, {holes.as(tensor.Bool), integers(0, 9, 4, 4).as(tensor.U8)},
	} {
		for _, dim := range []int{0, -1, 2, 3} {
			s.move(func(a, b *T) *T { return tensor.Cat(dim, a, b, a) }, pair, "torch.cat([a, b, a], %d)", dim)
			s.move(func(a, b *T) *T { return tensor.Stack(dim, a, b, a) }, pair, "torch.stack([a, b, a], %d)", dim)
		}
	}
	s.move(func(tensor.Place) *T { return tensor.Cat(0) }, nil, "torch.cat([])")

	for _, in := range []input{random(2, 3, 4), holes.as(tensor.F16), integers(0, 9, 5).as(tensor.U8), random(0, 3), random()} {
		a := on(in)
		for _, dims := range [][]int{{}, {0}, {-1, 0}, {3}} {
			s.move(func(a *T) *T { return a.Flip(dims...) }, a, "a.flip(%s)", list(dims))
		}
		for _, counts := range [][]int{{}, {2}, {2, 0}, {2, 1, 2}, {1, 1, -1}} {
			s.move(func(a *T) *T { return a.Repeat(counts...) }, a, "a.repeat(%s)", list(counts))
		}
		for _, n := range []int{-9, -1, 0, 1, 2} {
			s.move(func(a *T) *T { return a.Roll(n, -1) }, a, "a.roll(%d, -1)", n)
			s.move(func(a *T) *T { return a.RepeatInterleave(n, -1) }, a, "a.repeat_interleave(%d, -1)", n)
			s.move(func(a *T) (*T, *T) { return a.Tril(n), a.Triu(n) }, a, "a.tril(%[1]d), a.triu(%[1]d)", n)
		}
	}
	padCases(s)
	maskCases(s)

	for _, src := range []input{random(2, 3), random(3), random(), integers(0, 9, 2, 1), random(2, 4)} {
		pair := on(random(2, 7), src)
		s.move(func(a, b *T) *T { return a.SliceAssign(1, 1, 6, 2, b) }, pair, "a[:, 1:6:2] = b\na")
		s.move(func(a, b *T) *T { a.Slice(1, 1, 7, -2).CopyFrom(b); return a }, pair, "a[:, [6, 4, 2]] = b.float()\na")
	}
	s.move(func(a *T) *T { a.Narrow(0, 1, 5).CopyFrom(a.Narrow(0, 0, 5)); return a }, on(random(6)), "a[1:] = a[:5].clone()\na")
	s.move(func(a *T) *T { a.CopyFrom(a.Transpose(0, 1)); return a }, on(holes), "a.T")
}

func padCases(s *suite) {
	for _, p := range [][2]int{{0, 0}, {2, 0}, {1, 3}, {4, 9}, {-1, 2}, {2, -1}, {-1, -2}, {-3, -2}} {
		for _, in := range []input{random(2, 4), holes.as(tensor.F16), integers(0, 9, 1, 4), random(0, 2, 4)} {
			s.move(func(a *T) *T { return a.Pad(-1, p[0], p[1], 3) }, on(in), "F.pad(a, %s, value=3)", list(p[:]))
			s.move(func(a *T) *T { return a.PadReplicate(-1, p[0], p[1]) }, on(in), "F.pad(a, %s, 'replicate')", list(p[:]))
			s.move(func(a *T) *T { return a.PadReflect(-1, p[0], p[1]) }, on(in), "F.pad(a, %s, 'reflect')", list(p[:]))
		}
	}
	s.move(func(a *T) *T { return a.PadReflect(0, 2, 1) }, on(random(3, 2)), "F.pad(a.T, (2, 1), 'reflect').T")
	s.move(func(a *T) *T { return a.Pad(1, 1, 1, -inf) }, on(random(2, 0)), "F.pad(a, (1, 1), value=-inf)")
	s.move(func(a *T) *T { return a.PadReplicate(1, 1, 1) }, on(random(2, 0)), "F.pad(a, (1, 1), 'replicate')")
}

func maskCases(s *suite) {
	mask := func(shape ...int) input { return integers(0, 2, shape...).as(tensor.Bool) }
	for _, inputs := range [][]input{
		{mask(4, 4), holes, random(4, 4)}, {mask(3, 1, 1), random(4), integers(0, 9, 2, 1)}, {mask(), random(), random()},
		{mask(4), holes.as(tensor.F16), random()}, {mask(0, 1), random(3), random(3)}, {mask(9), mask(9), mask()},
		{mask(4), holes.as(tensor.F64), holes}, {mask(3), random(4), random(4)}, {random(4), random(4), random(4)},
	} {
		s.move(tensor.Where, inputs, "torch.where(a, b, c)")
	}
	for _, value := range []float64{-2.5, 300, nan} {
		for _, pair := range [][]input{
			{holes, mask(4)}, {integers(0, 9, 4, 2).as(tensor.I32), mask(4, 1)}, {integers(0, 9, 5).as(tensor.U8), mask(5)},
			{random(), mask()}, {random(0, 2), mask(2)}, {random(4), mask(2, 4)},
		} {
			s.move(func(a, b *T) *T { return a.MaskedFill(b, value) }, pair, "a.masked_fill_(b, float('%v'))", value)
		}
	}
}
