package tests

import (
	"math"
	"os"
	"testing"
)

// requireWithin fails the test unless every value lies within an absolute tolerance of the expected one.
func requireWithin[T float32 | float64](t *testing.T, what string, got, want []T, tolerance float64) {
	t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: got %d values, want %d", what, len(got), len(want))
	}
	worst := 0.0
	for i := range got {
		difference := math.Abs(float64(got[i] - want[i]))
		if !(difference <= tolerance) { // NaN fails too
			t.Fatalf("%s: value %d of %d is %v, want %v within %v", what, i, len(got), got[i], want[i], tolerance)
		}
		worst = max(worst, difference)
	}
	if testing.Verbose() {
		t.Logf("%s: within %.1e", what, worst)
	}
}

// must returns a result whose failure would mean that the test's own files are broken.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// requireRealModels skips a test that needs models from the hub, unless they are asked for.
func requireRealModels(t testing.TB) {
	t.Helper()
	if os.Getenv("WICK_TEST_REAL") != "1" {
		t.Skip("set WICK_TEST_REAL=1 to download and run real models")
	}
}

// requireLargeModels is requireRealModels for those that take too long to fetch and run on every change.
func requireLargeModels(t testing.TB) {
	t.Helper()
	if requireRealModels(t); os.Getenv("WICK_TEST_LARGE") != "1" {
		t.Skip("set WICK_TEST_LARGE=1 to download and run the large models too")
	}
}
