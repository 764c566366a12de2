package optest

import (
	"fmt"
	"math"

	"github.com/wick/wick/tensor"
)

var (
	// special holds the values that functions treat in their own ways.
	special = values(0, 1, -1, 0.5, -0.5, 1.5, 2.5, -3, 1e-3, 20, -20, 100, -100, 1e6, inf, -inf, nan)

	floatTypes = []tensor.DType{tensor.F32, tensor.F64, tensor.F16, tensor.BF16}
	// torchTypes are those that PyTorch computes in. NumPy is the reference for the wider unsigned ones.
	torchTypes    = append([]tensor.DType{tensor.Bool, tensor.U8, tensor.I8, tensor.I16, tensor.I32, tensor.I64}, floatTypes...)
	unsignedTypes = []tensor.DType{tensor.U16, tensor.U32, tensor.U64}
)

func elementwiseCases(s *suite) {
	unaryCases(s)
	delicateCases(s)
	binaryCases(s)
	scalarCases(s)
	exactCases(s)
	logicCases(s)
	inPlaceCases(s)
	s.add("(a * 2).long() > 0", func(a *T) *T { return tensor.Map(a, func(x float64) bool { return int(2*x) > 0 }) }, random(3, 4)).onHost()
}

func unaryCases(s *suite) {
	functions := map[string]func(*T) *T{
		"-a": (*T).Neg, "a.abs()": (*T).Abs, "a.sign()": (*T).Sign, "a.square()": (*T).Square,
		"a.reciprocal()": (*T).Recip, "a.sqrt()": (*T).Sqrt, "a.rsqrt()": (*T).Rsqrt,
		"a.exp()": (*T).Exp, "a.log()": (*T).Log, "a.sin()": (*T).Sin, "a.cos()": (*T).Cos,
		"a.tanh()": (*T).Tanh, "a.erf()": (*T).Erf, "a.sigmoid()": (*T).Sigmoid, "a.relu()": tensor.ReLU.Forward,
		"a.expm1()": (*T).Expm1, "a.log1p()": (*T).Log1p,
		"a.asin()": (*T).Asin, "a.acos()": (*T).Acos, "a.atan()": (*T).Atan,
		"a.floor()": (*T).Floor, "a.ceil()": (*T).Ceil, "a.round()": (*T).Round,
		"a * 3 + -2":         func(a *T) *T { return a.ScaleAdd(3, -2) },
		"a * 0.5 + 1":        func(a *T) *T { return a.ScaleAdd(0.5, 1) },
		"a.clamp(-1, 2)":     func(a *T) *T { return a.Clamp(-1, 2) },
		"a.clamp(2, -1)":     func(a *T) *T { return a.Clamp(2, -1) },
		"a.clamp(-1.0, 0.5)": func(a *T) *T { return a.Clamp(-1, 0.5) },
		"a.clamp(min=1)":     func(a *T) *T { return a.ClampMin(1) },
		"a.clamp(max=-0.5)":  func(a *T) *T { return a.ClampMax(-0.5) },
		"a.clamp(min=nan)":   func(a *T) *T { return a.ClampMin(nan) },
	}
	for torch, wick := range functions {
		s.add(torch, wick, integers(-12, 13, 2, 9).as(tensor.I8))
		s.add(torch, wick, integers(-5, 6, 7))
	}
	functions["F.elu(a, 0.7)"] = func(a *T) *T { return a.ELU(0.7) }
	functions["F.leaky_relu(a, 0.2)"] = func(a *T) *T { return a.LeakyReLU(0.2) }
	functions["F.leaky_relu(a, -3)"] = func(a *T) *T { return a.LeakyReLU(-3) }
	functions["F.softplus(a)"] = (*T).Softplus
	functions["F.silu(a)"] = tensor.SiLU.Forward
	functions["F.gelu(a, approximate='tanh')"] = tensor.GELUTanh.Forward
	functions["F.gelu(a).where(a != inf, inf)"] = tensor.GELU.Forward // PyTorch's own kernels disagree at infinity.
	for torch, wick := range functions {
		for _, d := range floatTypes {
			s.add(torch, wick, special.as(d))
		}
		s.add(torch, wick, random(2, 3, 13).times(2))
		s.add(torch, wick, random())
		s.add(torch, wick, random(3, 0))
	}
	s.add("-a", (*T).Neg, values(1).as(tensor.Bool))
	s.add("-a", (*T).Neg, integers(0, 256, 5).as(tensor.U8))
	s.add("a.abs()", (*T).Abs, values(-128, 127).as(tensor.I8))
}

// delicateCases are the arguments at which a plain formula loses its digits. Tolerances are absolute for small results,
// so those are scaled up.
func delicateCases(s *suite) {
	for _, d := range []tensor.DType{tensor.F32, tensor.F64} {
		tiny := values(1e-30, -1e-12, 1e-8, -3e-7, 1e-5, -1e-3, 0.1).as(d)
		for name, wick := range map[string]func(*T) *T{
			"expm1": (*T).Expm1, "log1p": (*T).Log1p, "asin": (*T).Asin, "atan": (*T).Atan,
		} {
			s.add(fmt.Sprintf("a.%s() / a", name), func(a *T) *T { return wick(a).Div(a) }, tiny)
		}
		s.add("F.softplus(a) / a.exp()", func(a *T) *T { return a.Softplus().Div(a.Exp()) }, values(-5, -17, -40, -80).as(d))
		s.add("F.softplus(a)", (*T).Softplus, values(15, 19.9, 20.1, 89, 1e30).as(d))
		s.add("a.expm1()", (*T).Expm1, values(87.9, 88.1, 88.7, 88.8).as(d))
		nearOne := values(1-1e-8, 1-1e-7, 1-1e-4, -1+1e-8, -1+1e-7, 1+1e-7).as(d)
		s.add("a.asin()", (*T).Asin, nearOne)
		s.add("a.acos() * 1000", func(a *T) *T { return a.Acos().MulScalar(1000) }, nearOne)
		signed := values(0, math.Copysign(0, -1), 1e-300, -1e-300, -1e300, 1).as(d)
		s.add("a.atan2(b)", (*T).Atan2, signed.shaped(6, 1), signed)
	}
}

var arithmetic = map[string]func(a, b *T) *T{
	"a + b": (*T).Add, "a - b": (*T).Sub, "a * b": (*T).Mul, "a / b": (*T).Div,
	"a // b": (*T).FloorDiv, "a % b": (*T).Remainder, "a ** b": (*T).Pow,
	"torch.minimum(a, b)": (*T).Minimum, "torch.maximum(a, b)": (*T).Maximum, "a.atan2(b)": (*T).Atan2,
	"a == b": (*T).Equal, "a != b": (*T).NotEqual, "a < b": (*T).Less,
	"a <= b": (*T).LessEqual, "a > b": (*T).Greater, "a >= b": (*T).GreaterEqual,
}

func binaryCases(s *suite) {
	awkward := values(0, 1, -1, 0.5, 7, -2.5, 3, inf, -inf, nan)
	for torch, wick := range arithmetic {
		for _, d := range floatTypes {
			s.add(torch, wick, awkward.as(d).shaped(10, 1), awkward.as(d))
		}
		s.add(torch, wick, random(3, 13), random(3, 13))
		s.add(torch, wick, random(2, 1, 3), random(4, 1))
		s.add(torch, wick, random(), random())
		s.add(torch, wick, random(0, 3), random(1, 3))
		s.add(torch, wick, random(0, 3), random(2))
		s.add(torch, wick, values(0, 1).as(tensor.Bool).shaped(2, 1), values(0, 1).as(tensor.Bool))
		for _, d := range []tensor.DType{tensor.U8, tensor.I8, tensor.I32, tensor.I64} {
			s.add(torch, wick, values(-128, -7, -1, 0, 1, 6, 127).as(d).shaped(7, 1), values(-3, -2, 1, 2, 7).as(d))
		}
		s.add(torch, wick, integers(1, 9, 3), values(2, 0, 1).as(tensor.I64))
	}
	s.add("a // b", (*T).FloorDiv, values(1, 0.3, 1e9), values(0.1, 0.1, 7))
	s.add("a + b", (*T).Add, values(math.MaxInt64, 1<<53).as(tensor.I64), values(1, 1).as(tensor.I64))
}

func scalarCases(s *suite) {
	for operator, wick := range map[string]func(*T, float64) *T{
		"+": (*T).AddScalar, "-": (*T).SubScalar, "*": (*T).MulScalar, "/": (*T).DivScalar,
		"//": (*T).FloorDivScalar, "%": (*T).RemainderScalar, "**": (*T).PowScalar,
		"==": (*T).EqualScalar, "!=": (*T).NotEqualScalar, "<": (*T).LessScalar,
		"<=": (*T).LessEqualScalar, ">": (*T).GreaterScalar, ">=": (*T).GreaterEqualScalar,
	} {
		for _, scalar := range []float64{0, 2, 3, 4, 0.5, -0.5, -1.5} {
			for _, in := range []input{special, integers(-9, 10, 2, 4).as(tensor.I16), random(5).as(tensor.F64), random()} {
				s.add(fmt.Sprintf("a %s %v", operator, scalar), func(a *T) *T { return wick(a, scalar) }, in)
			}
		}
		s.add("a "+operator+" 0.3", func(a *T) *T { return wick(a, 0.3) }, values(0.3, 0.1, 0.7, -2).as(tensor.F16))
	}
	s.add("a ** -1.0", func(a *T) *T { return a.PowScalar(-1) }, integers(-3, 4, 6))
	s.add("a ** -2.0", func(a *T) *T { return a.PowScalar(-2) }, integers(-3, 4, 6))
	s.add("a + 1", func(a *T) *T { return a.AddScalar(1) }, values(0, 1).as(tensor.Bool))
}

func logicCases(s *suite) {
	operands := []input{integers(0, 2, 2, 6).as(tensor.Bool), integers(0, 256, 6).as(tensor.U8), integers(-3, 3, 2, 1).as(tensor.I32), values(0, nan, 0.1, 0, inf, -1)}
	for _, a := range operands {
		s.add("~a", (*T).Not, a)
		s.add("a.logical_not()", (*T).LogicalNot, a)
		s.add("a & 6", func(a *T) *T { return a.AndScalar(6) }, a)
		s.add("a | 6", func(a *T) *T { return a.OrScalar(6) }, a)
		s.add("a ^ 6", func(a *T) *T { return a.XorScalar(6) }, a)
		for _, b := range operands {
			for torch, wick := range map[string]func(a, b *T) *T{
				"a & b": (*T).And, "a | b": (*T).Or, "a ^ b": (*T).Xor,
				"a.logical_and(b)": (*T).LogicalAnd, "a.logical_or(b)": (*T).LogicalOr, "a.logical_xor(b)": (*T).LogicalXor,
			} {
				s.add(torch, wick, a, b)
			}
		}
	}
	s.add("a ^ (2**62 + 1)", func(a *T) *T { return a.XorScalar(1<<62 + 1) }, integers(-9, 9, 4))
}

func inPlaceCases(s *suite) {
	for method, wick := range map[string]func(a, b *T){
		"add_": (*T).AddInPlace, "sub_": (*T).SubInPlace, "mul_": (*T).MulInPlace, "div_": (*T).DivInPlace,
	} {
		for _, in := range [][]input{
			{random(3, 11), random(11)}, {random(3).as(tensor.F16), random(3)}, {random(3), integers(1, 9)},
			{integers(1, 9, 3).as(tensor.I8), integers(1, 999, 3)}, {integers(1, 9, 3), random(3)},
			{random(3), random(2, 3)}, {random(0, 2), random(2)}, {random(), random()},
		} {
			s.add("a."+method+"(b)", func(a, b *T) *T { wick(a, b); return a }, in...)
		}
		s.add("a."+method+"(a.T.clone())", func(a *T) *T { wick(a, a.Transpose(0, 1)); return a }, random(4, 4))
		s.add("a[1:3]."+method+"(b)\na", func(a, b *T) *T { wick(a.Narrow(0, 1, 2), b); return a }, random(4, 3), random(3))
		s.add("a.expand(2, 3)."+method+"(a)", func(a *T) *T { wick(a.Expand(2, 3), a); return a }, random(3))
	}
	for _, in := range []input{special, random(3, 5).as(tensor.BF16), integers(-9, 9, 5), random(0)} {
		s.add("a.mul_(2).add_(1)", func(a *T) *T { a.ScaleAddInPlace(2, 1); return a }, in)
		s.add("a.mul_(0.5)", func(a *T) *T { a.ScaleAddInPlace(0.5, 0); return a }, in)
		s.add("a.relu_()", func(a *T) *T { a.ActivateInPlace(tensor.ReLU); return a }, in)
		s.add("F.silu(a, inplace=True)", func(a *T) *T { a.ActivateInPlace(tensor.SiLU); return a }, in)
	}
}
