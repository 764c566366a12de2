//go:build !gorgonia

package cuda_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
	"github.com/wick/wick/tensor"
)

func normOfOnes(dev *device.Device) *tensor.Tensor {
	return tensor.RMSNorm(tensor.Ones(dev, tensor.F32, 2, 500), nil, 0)
}

// Only the odd terms count, so their order matters.
func productOfOnes(dev *device.Device) *tensor.Tensor {
	odd := tensor.FromSlice(dev, slices.Repeat([]float32{0, 1}, 8*32), 8, 64)
	return tensor.Linear(odd.MulScalar(1.0/32), odd.To(tensor.BF16), nil)
}

// What a bug may lead to, other than an error.
const poisoned, wrong = "NaN", "a wrong result"

// Each case plants one bug in the PTX of a real kernel. With sound kernels its result is all ones.
func TestSimulatedPTXBugsAreCaught(t *testing.T) {
	const load, threadIndex = `(ld.global.f32\s+%f\d+, \[%rd\d+)\]`, `(%r\d+), %tid.x;`
	const storeBlock = "{ .reg .b32 b; mov.u32 b, %ctaid.x; st.global.u32 [$1], b; bar.sync 0; }"
	for _, c := range []struct{ name, family, pattern, replacement, want string }{
		{"missing barrier", "norm", `bar.sync\s+0;`, "", "LAUNCH_FAILED"},
		{"barrier for a warp only", "norm", `bar.sync\s+0;`, "bar.warp.sync -1;", "LAUNCH_FAILED"},
		{"a race between blocks", "norm", `ld.param.u64\s+(%rd\d+), \[norm_rows_param_0\];`, "$0 " + storeBlock, "LAUNCH_FAILED"},
		{"missing wait", "gemm", `cp.async.wait_group \d+;`, "", poisoned},
		{"read out of bounds", "norm", load, "$1+4]", "ILLEGAL_ADDRESS"},
		{"write before a shared array", "norm", `(st.shared.f32\s+\[%rd\d+)\]`, "$1+-4]", "ILLEGAL_ADDRESS"},
		{"shared address taken for a generic one", "norm", `st.shared`, "st", "ILLEGAL_ADDRESS"},
		{"unwritten global memory", "norm", `st.global.*`, "", poisoned},
		{"unwritten shared memory", "norm", `st.shared.*`, "", poisoned},
		{"misaligned read", "norm", load, "$1+2]", "MISALIGNED_ADDRESS"},
		{"divergent barrier", "norm", threadIndex, "$0 { .reg .pred p; setp.ge.u32 p, $1, 32; @p exit; }", "ILLEGAL_INSTRUCTION"},
		{"divergent shuffle", "norm", threadIndex, "$0 { .reg .pred p; setp.eq.u32 p, $1, 5; @p exit; }", "ILLEGAL_INSTRUCTION"},
		{"swapped halves in inline PTX", "gemm_passes", `(cvt.rn.bf16x2.f32 %r\d+,) (%f\d+), (%f\d+);`, "$1 $3, $2;", wrong},
		{"transposed fragments in inline PTX", "gemm", `x4.shared`, "x4.trans.shared", wrong},
		{"the wrong type in inline PTX", "gemm", `f32.bf16.bf16.f32`, "f32.f16.f16.f32", wrong},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := productOfOnes
			if c.family == "norm" {
				run = normOfOnes
			}
			if got := tensor.ToSlice[float64](run(cudasim.Open(t))); !allOnes(got) {
				t.Fatalf("the sound kernel gives %v", got)
			}
			cudasim.InstallBroken(t, c.family, c.pattern, c.replacement)
			dev, err := device.CUDA(0)
			if err != nil {
				t.Fatal(err)
			}
			defer dev.Close()
			var got []float64
			err = tensor.Try(func() { got = tensor.ToSlice[float64](run(dev)) })
			if outcome := describe(got, err); !strings.Contains(outcome, c.want) {
				t.Errorf("got %s, want %s", outcome, c.want)
			}
			if faulted := err != nil; errors.Is(dev.Err(), device.ErrLost) != faulted || errors.Is(err, device.ErrLost) != faulted {
				t.Errorf("after the error %v, the device's is %v", err, dev.Err())
			}
		})
	}
}

func allOnes(values []float64) bool { return slices.Min(values) == 1 && slices.Max(values) == 1 }

func describe(got []float64, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case slices.ContainsFunc(got, math.IsNaN):
		return poisoned
	case !allOnes(got):
		return wrong
	}
	return "the right result"
}

func TestSimulatedPTXThatCannotRunIsNamed(t *testing.T) {
	cudasim.InstallModel(t, "A100")
	for snippet, want := range map[string]string{
		"wgmma.fence.sync.aligned":              "line 23: the simulator does not know the instruction wgmma.fence.sync.aligned",
		"setp.eq.u32 %p0|%p1, %r0, %r1":         "does not know these operands of setp.eq.u32",
		"mov.u32 %r0, %smid":                    "does not know the register %smid",
		"mov.u32 %r16, 0":                       "does not know the register %r16",
		"add.u32 %r0, %d0, 1":                   "the wrong width",
		"bra nowhere":                           `line 23: unknown label "nowhere"`,
		"add.f32 %r0, %r0, 1.5":                 `unsupported number "1.5"`,
		"add.u32 %r0 %r0, 1":                    `expected ","`,
		"call absent":                           "the module's own functions",
		"{ mov.u32 %r0, 0":                      "ends too soon",
		"div.u32 %r0, 1, %r0":                   "ILLEGAL_INSTRUCTION",
		"st.shared.u32 [tile], %lane":           "LAUNCH_FAILED", // a race within a warp
		"ld.global.u32 %r0, [%base]":            "LAUNCH_FAILED", // with the first thread's store at the end
		"ld.shared.u32 %r0, [%base]":            "ILLEGAL_ADDRESS",
		"redux.sync.add.u32 %r0, %r0, 0xffff":   "ILLEGAL_INSTRUCTION",
		"ld.shared.v2.u32 {%r0, %r1}, [tile+4]": "MISALIGNED_ADDRESS",
	} {
		if err := runSnippet(t, snippet, make([]registers, 32)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", snippet, err, want)
		}
	}
}
