package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/tensor"
)

// arguments draws values of any type that an operation takes, often odd ones.
type arguments struct {
	*rand.Rand
	dev   *device.Device
	shape []int // the last tensor's, which the next is likely to share
}

func pick[T any](a *arguments, choices ...T) T { return choices[a.IntN(len(choices))] }

func (a *arguments) tensor() *tensor.Tensor {
	switch a.IntN(40) {
	case 0:
		return nil
	case 1:
		return tensor.Ones(a.dev, tensor.F32, 3, 32).To(tensor.Q8_0)
	}
	if a.IntN(3) == 0 {
		a.shape = make([]int, a.IntN(5))
		for i := range a.shape {
			a.shape[i] = pick(a, 0, 1, 1, 2, 2, 3, 3, 9)
		}
	}
	d := pick(a, tensor.F32, tensor.F32, tensor.I64, tensor.Bool, tensor.DType(1+a.IntN(int(tensor.F64))))
	t := tensor.Uniform(a.dev, tensor.F32, a, pick(a, 0, -1.0), 3, a.shape...).To(d)
	if t.Rank() == 0 {
		return t
	}
	dim := a.IntN(t.Rank())
	return pick(a, t, t.Slice(dim, 0, math.MaxInt, -1), t.Transpose(dim, -1).Clone().Transpose(dim, -1),
		t.Slice(dim, -1, math.MaxInt, 1).Expand(a.shape...))
}

func (a *arguments) value(of reflect.Type) reflect.Value {
	switch of {
	case reflect.TypeFor[*tensor.Tensor]():
		return reflect.ValueOf(a.tensor())
	case reflect.TypeFor[tensor.Place](), reflect.TypeFor[*device.Device]():
		return reflect.ValueOf(a.dev)
	}
	v := reflect.New(of).Elem()
	switch of.Kind() {
	case reflect.Int:
		v.SetInt(pick(a, 0, 0, 1, 1, 2, -1, a.Int64N(20)-10, pick[int64](a, math.MinInt, math.MaxInt, 1<<62, -1<<62, 1<<49)))
	case reflect.Uint8:
		v.SetUint(pick(a, 0, 1, a.Uint64N(32), 255))
	case reflect.Float64:
		v.SetFloat(pick(a, 0, 1, -1, 0.5, 3, 1e300, math.Inf(1), math.Inf(-1), math.NaN()))
	case reflect.Bool:
		v.SetBool(a.IntN(2) == 0)
	case reflect.String:
		v.SetString(pick(a, "...", "...,...", "...->", "...i,...i", "i...,...j->ji...", "ii...", "ij,jk,...->k", "."))
	case reflect.Slice:
		for range a.IntN(4) {
			v.Set(reflect.Append(v, a.value(of.Elem())))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if a.IntN(2) == 0 {
				v.Field(i).Set(a.value(of.Field(i).Type))
			}
		}
	}
	return v
}

// call calls f with random arguments, and reads the tensors that it returns. An error must name f, or the operation
// of which f is the scalar form.
func (a *arguments) call(t *testing.T, name string, f reflect.Value) {
	var args []reflect.Value
	for in := range f.Type().Ins() {
		args = append(args, a.value(in))
	}
	defer func() {
		if v := recover(); v != nil {
			for i, arg := range args {
				t.Logf("argument %d: %+v", i, arg)
			}
			t.Fatalf("%s panics with %v", name, v)
		}
	}()
	call := f.Call
	if f.Type().IsVariadic() {
		call = f.CallSlice
	}
	err := tensor.Try(func() {
		for _, result := range call(args) {
			if out, ok := result.Interface().(*tensor.Tensor); ok {
				tensor.ToSlice[float32](out)
			}
		}
	})
	if e, ok := errors.AsType[*tensor.Error](err); ok && name != e.Op && name != e.Op+"Scalar" && !strings.Contains(name, "."+e.Op) {
		t.Fatalf("%s fails under another name: %v", name, err)
	}
}

func TestEveryMisuseIsAnError(t *testing.T) {
	operations := map[string]reflect.Value{}
	for _, f := range []any{
		tensor.Attention, tensor.Arange[int], tensor.Cat, tensor.CausalMask, tensor.Conv1d, tensor.ConvTranspose1d,
		tensor.Einsum, tensor.Embedding, tensor.FromBytes, tensor.Full[float64], tensor.GatedLinear, tensor.GroupNorm,
		tensor.Item[int], tensor.LayerNorm, tensor.Linear, tensor.Linears, tensor.RMSNorm, tensor.RoPE, tensor.Stack,
		tensor.ShortConv, tensor.Where, tensor.Conv2d, tensor.ConvTranspose2d, tensor.MaxPool2d, tensor.AvgPool2d,
		tensor.AdaptiveAvgPool2d, tensor.Interpolate, tensor.GridSample, tensor.PixelShuffle, tensor.PixelUnshuffle,
	} {
		v := reflect.ValueOf(f)
		operations[fmt.Sprint(runtime.FuncForPC(v.Pointer()).Name(), v.Type())] = v
	}
	for method := range reflect.TypeFor[*tensor.Tensor]().Methods() {
		operations[method.Name] = method.Func
	}
	dev := device.CPU()
	for name, f := range operations {
		a := &arguments{Rand: rand.New(rand.NewPCG(4, 4)), dev: dev}
		for range 300 {
			a.call(t, name, f)
		}
	}
}

func TestReadingAVastBroadcastIsAnError(t *testing.T) {
	vast := tensor.Ones(device.CPU(), tensor.F64, 1).Expand(1 << 48)
	wantError(t, "out of memory", func() { tensor.ToSlice[float64](vast) })
	wantError(t, "out of memory", func() { vast.Bytes() })
}

func TestMisuseNamesTheCause(t *testing.T) {
	x := tensor.Ones(device.CPU(), tensor.F32, 2, 3)
	wantError(t, "no operands", func() { tensor.Einsum("") })
	wantError(t, "is for 2 operands, not 1", func() { tensor.Einsum("ij,jk", x) })
	wantError(t, "j is 2 in shape [2 3], and 3 before", func() { tensor.Einsum("ij,jk", x, x) })
	wantError(t, "stray '1'", func() { tensor.Einsum("i1", x) })
	wantError(t, "not a positive number", func() { x.Normalize(0, 1, 1e-12) })
	wantError(t, "only for Var and Std", func() { x.Mean(tensor.Biased) })
}

func TestAnUnknownRoPELayoutIsRefused(t *testing.T) {
	x := tensor.Ones(device.CPU(), tensor.F32, 1, 1, 2)
	angles := tensor.Ones(x, tensor.F32, 1, 1)
	wantError(t, "layout", func() { tensor.RoPE(x, angles, angles, 2) })
}
