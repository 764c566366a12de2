// Package round counts the whole units, such as tiles or pages, that cover a size.
package round

import "math/bits"

// DivUp returns n/unit, rounded up. n is not negative and unit is positive.
func DivUp(n, unit int) int { return (n + unit - 1) / unit }

// Up returns the smallest multiple of unit that is at least n.
func Up(n, unit int) int { return DivUp(n, unit) * unit }

// PowerOfTwo rounds a positive number up to a power of two.
func PowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }
