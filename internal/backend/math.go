package backend

import "github.com/wick/wick/internal/dtype"

// Math holds the arithmetic on tensors of any shape. No operand is quantised.
//
// Arithmetic is done in the four types that [Wide] returns: an element is widened when it is loaded, and a result
// is converted when it is stored, as by Copy. Copy converts a float to an integer by truncating it to 64 bits
// (saturating, with NaN as 0), an integer to a narrower one by wrapping, and anything to Bool by comparing it with 0.
type Math interface {
	// Unary stores f(x) in dst. The views have one shape and one type, and any strides; dst may be x itself.
	Unary(f Unary, dst, x View)
	// Binary stores op(a, b) in dst. The views have one shape and any strides; dst may be a or b itself. They have
	// one type, except that a comparison's dst is contiguous Bool. If b is absent, scalar takes its place, in a's
	// wide type, which for an integer type holds it exactly.
	Binary(op BinaryOp, dst, a, b View, scalar float64)

	// Reduce folds the middle dimension of x, contiguous [outer, n, inner] with n > 0, into dst, contiguous
	// [outer, inner] and of x's wide type. For ArgMin and ArgMax, dst is I64.
	Reduce(op ReduceOp, dst, x View)
	// Scan stores every prefix of that fold in dst, which has x's shape and wide type. op is Sum, Prod, Min or Max.
	// For the last two, indices, I64, gets the position of each extreme, the last of equals; otherwise it is absent.
	Scan(op ReduceOp, dst, indices, x View)

	// Softmax stores the softmax along x's last dimension, or its logarithm, in dst. Both are contiguous F32.
	// A row that holds NaN, +Inf or nothing but -Inf gives NaN.
	Softmax(dst, x View, log bool)
	// Norm normalises x along its last dimension, multiplies by weight and adds bias. All are contiguous F32;
	// weight and bias are one row each, or absent.
	Norm(kind NormKind, dst, x, weight, bias View, eps float32)
	// GroupNorm is a LayerNorm over the last two dimensions of x, [batch, groups, channels, positions], whose
	// weight and bias have an element for each channel of each group.
	GroupNorm(dst, x, weight, bias View, eps float32)

	// MatMul multiplies a, [batch..., m, k], by b, [batch..., k, n], with k > 0 and any strides, into the
	// contiguous dst. They have one type: F32, F64 or I64.
	MatMul(dst, a, b View)
}

// Wide returns the type that elements of type d are computed in: F32, F64, I64 or U64.
func Wide(d dtype.DType) dtype.DType {
	switch {
	case d == dtype.F64 || d == dtype.U64:
		return d
	case d.IsFloat():
		return dtype.F32
	}
	return dtype.I64
}

// Unary is a function of one element, with the parameters that some of them take.
type Unary struct {
	Op          UnaryOp
	Alpha, Beta float64
}

// UnaryOp names a function of one element. Abs and Sign take any type, and the others only floats.
// All but Sign pass NaN on.
type UnaryOp uint8

// The functions of one element.
const (
	Abs  UnaryOp = iota
	Sign         // -1, 0 or 1; 0 for NaN
	Recip
	Sqrt
	Rsqrt
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Asin
	Acos
	Atan
	Tanh
	Erf
	Floor
	Ceil
	Round // halves go to even
	Sigmoid
	Softplus  // log(1 + exp(x)), or x if x > 20
	ScaleAdd  // x*Alpha + Beta
	Clamp     // min(max(x, Alpha), Beta)
	LeakyReLU // x if x > 0, else Alpha*x
	ELU       // x if x > 0, else Alpha*(exp(x)-1)
	UnaryReLU
	UnarySiLU
	UnaryGELU
	UnaryGELUTanh

	UnaryOps = iota // how many there are
)

// Op returns the function that an activation other than Identity applies.
func (a Activation) Op() UnaryOp { return UnaryReLU + UnaryOp(a-ReLU) }

// BinaryOp names a function of two elements. Integers wrap around.
type BinaryOp uint8

// The functions of two elements.
const (
	Add BinaryOp = iota
	Sub
	Mul
	Div       // floats only
	FloorDiv  // as Python's //; an integer divisor of 0 is an error
	Remainder // as Python's %, with the divisor's sign; an integer divisor of 0 is an error
	Pow       // an integer to a negative power is 0, unless it is 1 or -1
	Minimum   // NaN if either is
	Maximum   // NaN if either is
	Atan2     // floats only
	And       // bitwise, so not for floats
	Or
	Xor
	Equal
	NotEqual
	Less
	LessEqual
	Greater
	GreaterEqual

	BinaryOps = iota // how many there are
)

// IsComparison reports whether op gives a Bool.
func (op BinaryOp) IsComparison() bool { return op >= Equal }

// ReduceOp names a way to fold many elements into one. NaN counts as both the least and the greatest.
type ReduceOp uint8

// The folds.
const (
	Sum ReduceOp = iota
	Prod
	Min
	Max
	ArgMin // the first of equals
	ArgMax
)

// NormKind says how a row is normalised.
type NormKind uint8

// The kinds of norm. The variance is the mean of (x - mean(x))².
const (
	RMSNorm           NormKind = iota // x / √(mean(x²) + eps)
	LayerNorm                         // (x - mean(x)) / √(variance + eps)
	LayerNormKeepMean                 // x / √(variance + eps)
)
