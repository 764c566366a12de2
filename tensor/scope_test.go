package tensor_test

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

func wantError(t *testing.T, text string, f func()) {
	t.Helper()
	var failure *tensor.Error
	if err := tensor.Try(f); !errors.As(err, &failure) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want a *tensor.Error that says %q", err, text)
	}
}

func wantValues(t *testing.T, got *tensor.Tensor, want ...float32) {
	t.Helper()
	if values := tensor.ToSlice[float32](got); !slices.Equal(values, want) {
		t.Errorf("got %v, want %v", values, want)
	}
}

func TestOnlyTheResultOutlivesAScope(t *testing.T) {
	x := tensor.FromSlice(device.CPU(), []float32{1, 2})
	var temporary, view *tensor.Tensor
	result := tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor {
		temporary, view = x.Add(x), x.Reshape(2, 1)
		return temporary.Add(x).Reshape(1, 2)
	})
	tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor { return x.Neg().Neg().Neg() }) // reuses the freed buffers

	wantValues(t, result, 3, 6)
	wantValues(t, view.Add(view), 2, 4)
	wantError(t, "after its scope ended; to keep it, return it", func() { temporary.Add(x) })
	wantError(t, "after its scope ended", func() { temporary.Reshape(2) })
	wantError(t, "after its scope ended", func() { tensor.ToSlice[float32](temporary) })
}

func TestKeepOutlivesEveryScope(t *testing.T) {
	var temporary, kept *tensor.Tensor
	tensor.Within(device.CPU(), func(scope tensor.Place) {
		tensor.Scoped(tensor.FromSlice(scope, []float32{1, 2, 3, 4}, 2, 2), func(x *tensor.Tensor) *tensor.Tensor {
			temporary = x.Neg()
			kept = temporary.Select(1, 1).Keep()
			temporary.MulInPlace(x)
			return nil
		})
		tensor.Ones(scope, tensor.F32, 2, 2).Neg() // reuses the freed buffers
	})
	wantValues(t, kept, -2, -4)
	wantValues(t, kept.Add(kept), -4, -8)
	wantError(t, "call Keep before the scope ends", func() { temporary.Keep() })
}

func TestAResultMovesToTheParentScopeOnly(t *testing.T) {
	var inner *tensor.Tensor
	tensor.Within(device.CPU(), func(scope tensor.Place) {
		inner = tensor.Scoped(tensor.Ones(scope, tensor.F32, 1), (*tensor.Tensor).Neg)
		wantValues(t, inner, -1)
	})
	wantError(t, "after its scope ended", func() { inner.Neg() })
}

func TestAPanicEndsTheScope(t *testing.T) {
	var temporary *tensor.Tensor
	wantError(t, "[2]", func() {
		tensor.Scoped(tensor.Ones(device.CPU(), tensor.F32, 2), func(x *tensor.Tensor) *tensor.Tensor {
			temporary = x.Neg()
			return x.Reshape(3)
		})
	})
	wantError(t, "after its scope ended", func() { temporary.Neg() })
}

func TestUnrelatedScopesDoNotMix(t *testing.T) {
	x := tensor.Ones(device.CPU(), tensor.F32, 1)
	wantError(t, "unrelated scopes", func() {
		tensor.Scoped(x, func(a *tensor.Tensor) *tensor.Tensor {
			return tensor.Scoped(x, func(b *tensor.Tensor) *tensor.Tensor { return a.Add(b) })
		})
	})
}

func TestChainFreesEachStageAfterTheNext(t *testing.T) {
	var results []*tensor.Tensor
	last := tensor.Chain(tensor.Ones(device.CPU(), tensor.F32, 1), []float64{2, 3, 5}, func(factor float64, x *tensor.Tensor) *tensor.Tensor {
		if len(results) == 2 {
			wantError(t, "after its scope ended", func() { results[0].Neg() })
		}
		results = append(results, x.MulScalar(factor))
		return results[len(results)-1]
	})
	wantValues(t, last, 30)
}

func TestAScopedLoopAllocatesNoBuffers(t *testing.T) {
	x := tensor.Ones(device.CPU(device.Threads(1)), tensor.F32, 4096)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 200 {
		tensor.Scoped(x, func(x *tensor.Tensor) *tensor.Tensor {
			x.Add(x).Add(x)
			return nil
		})
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / 200; each > 4096 {
		t.Errorf("a pass over 16 KB buffers allocates %d bytes", each)
	}
}

func TestTryPassesOtherPanicsOn(t *testing.T) {
	defer func() {
		if v := recover(); v != "mine" {
			t.Errorf("recovered %v", v)
		}
	}()
	_ = tensor.Try(func() { panic("mine") })
}
