package portable

import "github.com/wick/wick/internal/backend"

// Fold returns the Sum, Prod, Min or Max of src, which is not empty.
func Fold[T Number](op backend.ReduceOp, src []T) T {
	result := src[0]
	switch op {
	case backend.Sum:
		return sum(src)
	case backend.Prod:
		for _, x := range src[1:] {
			result *= x
		}
	case backend.Min:
		for _, x := range src {
			result = min(result, x)
		}
	case backend.Max:
		for _, x := range src {
			result = max(result, x)
		}
	}
	return result
}

// sum adds pairwise, so that rounding errors grow with the logarithm of the length.
func sum[T Number](src []T) (total T) {
	if half := len(src) / 2; half > 16 {
		return sum(src[:half]) + sum(src[half:])
	}
	for _, x := range src {
		total += x
	}
	return total
}

// Index returns the position of the first element that equals x, where NaN equals NaN, or else len(src).
func Index[T Number](src []T, x T) int {
	for i, y := range src {
		if y == x || IsNaN(x) && IsNaN(y) {
			return i
		}
	}
	return len(src)
}

// IsNaN reports whether x is not a number.
func IsNaN[T Number](x T) bool { return x != x } //nolint:staticcheck // Only NaN differs from itself.

// Scan replaces n elements of values, stride apart, with the folds of their prefixes, which it computes in type A.
// For Min and Max it stores the position of each extreme in the same place in indices.
func Scan[A, T Number](op backend.ReduceOp, values []T, indices []int64, n, stride int) {
	switch op {
	case backend.Sum:
		for i, total := 0, A(0); i < n*stride; i += stride {
			total += A(values[i])
			values[i] = T(total)
		}
	case backend.Prod:
		for i, total := 0, A(1); i < n*stride; i += stride {
			total *= A(values[i])
			values[i] = T(total)
		}
	default:
		best, at := values[0], 0
		for i := range n {
			if x := values[i*stride]; op == backend.Min && x <= best || op == backend.Max && x >= best || IsNaN(x) {
				best, at = x, i
			}
			values[i*stride], indices[i*stride] = best, int64(at)
		}
	}
}
