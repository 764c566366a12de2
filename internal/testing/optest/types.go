package optest

import (
	"fmt"
	"slices"

	"github.com/wick/wick/tensor"
)

func typeCases(s *suite) {
	castCases(s)
	for _, first := range torchTypes {
		for _, second := range torchTypes {
			a, b := integers(0, 200, 3).as(first), integers(0, 200, 3).as(second)
			s.add("a + b", (*T).Add, a, b)
			s.add("a * b", (*T).Mul, a, b.shaped())
			s.add("a + b", (*T).Add, a.shaped(), b.shaped())
		}
	}
	s.add("a == b", (*T).Equal, values(2049, 3).as(tensor.I32), values(2048, 3).as(tensor.F16))

	for _, d := range unsignedTypes {
		large := values(0, 7, 40000, 3e9, 1<<63+1<<20, -1).as(d).shaped(6, 1)
		for _, other := range []tensor.DType{tensor.Bool, tensor.U8, tensor.U32, tensor.I8, tensor.I32, tensor.I64} {
			s.add("a.numpy() + b.numpy()", (*T).Add, large, values(1, 100).as(other))
		}
		for operator, wick := range map[string]func(a, b *T) *T{
			"-": (*T).Sub, "*": (*T).Mul, "//": (*T).FloorDiv, "%": (*T).Remainder, "**": (*T).Pow, "<": (*T).Less, "^": (*T).Xor,
		} {
			s.add("a.numpy() "+operator+" b.numpy()", wick, large, values(1, 3, 50000).as(d))
		}
		s.add("-a.numpy()", (*T).Neg, large)
		s.add("~a.numpy()", (*T).Not, large)
		s.add("np.sign(a.numpy())", (*T).Sign, large)
		s.add("a.numpy() + 5", func(a *T) *T { return a.AddScalar(5) }, large)
		s.add("a.numpy().max()", func(a *T) *T { return a.Max() }, large)
		s.add("a.numpy().argmax()", func(a *T) *T { return a.ArgMax() }, large)
	}
	s.add("a.numpy().sum()", func(a *T) *T { return a.Sum() }, values(1<<63, 5).as(tensor.U64))
}

func castCases(s *suite) {
	all := slices.Concat(torchTypes, unsignedTypes)
	for _, from := range all {
		for _, to := range all {
			// Out of range, a cast from a float to an integer is undefined in PyTorch.
			in := values(0, 1, -1, 2.5, 127, 128, 255, 256, -129, 2049, 65504, 65520, 1<<24+1, 1<<32+5, -(1 << 40))
			if from.IsFloat() && to.IsInteger() {
				in = values(0, 0.5, 0.99, 1, 2.5, 100, 126.9, 7, 3.5)
			} else if from.IsFloat() {
				in = values(0, 0.1, -1.0/3, 1+0x1p-8, 1+0x3p-8, 1+0x1p-11, 65519, 65520, 1e-7, 1e-40, 1e39, inf, -inf, nan)
			}
			s.add(fmt.Sprintf("a.to(dtypes[%q])", to), func(a *T) *T { return a.To(to) }, in.as(from)).within(exactly)
		}
	}
	s.add("a.int()", func(a *T) *T { return a.To(tensor.I32) }, values(-0.9, -1.5, -1e9, 2e9))
	s.add("a.to(torch.uint64)", func(a *T) *T { return a.To(tensor.U64) }, values(1<<63, 1.5e19).as(tensor.F64))
}
