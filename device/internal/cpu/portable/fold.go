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

// Index returns the position of the first element that equals x or is NaN, or else len(src).
func Index[T Number](src []T, x T) int {
	for i, y := range src {
		if y == x || IsNaN(y) {
			return i
		}
	}
	return len(src)
}

// IsNaN reports whether x is not a number, the only value that differs from itself.
func IsNaN[T Number](x T) bool { return x != x }
