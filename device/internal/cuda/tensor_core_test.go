//go:build !gorgonia

package cuda_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wick/wick/internal/dtype"
	"github.com/wick/wick/internal/quant"
	"github.com/wick/wick/internal/raw"
	"github.com/wick/wick/internal/testing/cudasim"
)

const mmaOperands = " {%r0, %r1, %r2, %r3}, {%r4, %r5, %r6, %r7}, {%r8, %r9}, {%r0, %r1, %r2, %r3}"

// innerProduct is c + a·b, of up to 16 terms.
type innerProduct struct {
	a, b []float32
	c    float32
}

// onTensorCores computes each inner product in a block of its own, as the first cell of an mma's result.
func onTensorCores(t *testing.T, d dtype.DType, dots []innerProduct) []float32 {
	t.Helper()
	pairs := func(values []float32) (words [8]uint32) {
		quant.Quantize(d, raw.Bytes(words[:])[:2*len(values)], values)
		return words
	}
	threads := make([]registers, 32*len(dots))
	for i, p := range dots {
		a, b := pairs(p.a), pairs(p.b)
		for lane := range 4 {
			threads[32*i+lane] = registers{0: math.Float32bits(p.c), 4: a[lane], 6: a[4+lane], 8: b[lane], 9: b[4+lane]}
		}
	}
	if err := runSnippet(t, fmt.Sprintf("mma.sync.aligned.m16n8k16.row.col.f32.%s.%[1]s.f32", d)+mmaOperands, threads); err != nil {
		t.Fatal(err)
	}
	results := make([]float32, len(dots))
	for i := range results {
		results[i] = math.Float32frombits(threads[32*i][0])
	}
	return results
}

// Each case shows one feature that Khattak and Mikaitis publish (arXiv:2512.07004), and is worked out from it.
func TestSimulatedPTXTensorCoresRound(t *testing.T) {
	type v = []float32
	const ulp, x = 0x1p-23, 0x1p-12 // of 1; and x·x is half of that
	inf, nan := float32(math.Inf(1)), float32(math.NaN())
	for _, c := range []struct {
		name string
		innerProduct
		a100, h100 float32
	}{
		{"the sum is truncated", innerProduct{v{x, x, x}, v{x, x, x}, 1}, 1 + ulp, 1 + ulp},
		{"towards zero", innerProduct{v{x, x, x}, v{-x, -x, -x}, -1}, -1 - ulp, -1 - ulp},
		{"H100 aligns with a second extra bit", innerProduct{v{x, x, x, x}, v{x / 2, x / 2, x / 2, x / 2}, 1}, 1, 1 + ulp},
		{"and with no third", innerProduct{v{1, x}, v{-1, x / 4}, 1}, 0, 0},
		{"products are not normalised", innerProduct{v{1.5, 1.5, x}, v{1.5, -1.5, x}, 0}, x * x, x * x},
		{"A100 adds eight terms at a time", innerProduct{v{x, 8: x}, v{x, 8: x}, 1}, 1, 1 + ulp},
		{"infinity", innerProduct{v{inf, 1}, v{-1, 1}, 1}, -inf, -inf},
		{"zero times infinity", innerProduct{v{0}, v{inf}, 1}, nan, nan},
		{"NaN times zero", innerProduct{v{nan}, v{0}, 1}, nan, nan},
	} {
		for model, want := range map[string]float32{"A100": c.a100, "H100": c.h100} {
			cudasim.InstallModel(t, model)
			for _, d := range []dtype.DType{dtype.F16, dtype.BF16} {
				if got := onTensorCores(t, d, []innerProduct{c.innerProduct})[0]; fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("%s: %s gives %x in %s, want %x", c.name, model, got, d, want)
				}
			}
		}
	}
}

// WICK_TEST_TENSOR_CORES names the folder model_validation of github.com/north-numerical-computing/MATLAB-tensor-core,
// in which the paper's authors give what real GPUs computed.
func TestSimulatedPTXTensorCoresMatchMeasurements(t *testing.T) {
	root := os.Getenv("WICK_TEST_TENSOR_CORES")
	if root == "" {
		t.Skip("WICK_TEST_TENSOR_CORES is not set")
	}
	for _, model := range []string{"A100", "H100"} {
		cudasim.InstallModel(t, model)
		for format, d := range map[string]dtype.DType{"fp16": dtype.F16, "bf16": dtype.BF16} {
			read := func(operand, kind string, base int) [][]float32 {
				return readBits(t, filepath.Join(root, model, format, operand+"_"+model+"_"+kind+".txt"), base)
			}
			a, b, c, want := read("a", format, 16), read("b", format, 16), read("c", "fp32", 2), read("d", "fp32", 2)
			dots := make([]innerProduct, len(want))
			for i := range dots {
				dots[i] = innerProduct{a[i], b[i], c[i][0]}
			}
			for i, got := range onTensorCores(t, d, dots) {
				if got != want[i][0] {
					t.Fatalf("%s, %s, line %d: got %x, want %x", model, format, i+1, got, want[i][0])
				}
			}
			t.Logf("%s, %s: %d results match", model, format, len(dots))
		}
	}
}

// readBits reads lines of f32 values, each written as its bits.
func readBits(t *testing.T, path string, base int) (lines [][]float32) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		var values []float32
		for word := range strings.FieldsSeq(line) {
			bits, err := strconv.ParseUint(word, base, 32)
			if err != nil {
				t.Fatal(err)
			}
			values = append(values, math.Float32frombits(uint32(bits)))
		}
		lines = append(lines, values)
	}
	return lines
}

// The places of the elements are the PTX manual's formulas for m16n8k32.
func TestSimulatedPTXTensorCoresMultiplyBytes(t *testing.T) {
	random, threads := rand.New(rand.NewPCG(1, 2)), make([]registers, 32)
	var a [16][32]uint8
	var b [32][8]int8
	for lane := range threads {
		group, place := lane/4, lane%4
		for i := range threads[lane] {
			threads[lane][i] = random.Uint32()
		}
		for i, element := range raw.Bytes(threads[lane][4:8]) {
			a[group+i/4%2*8][4*place+i%4+i/8*16] = element
		}
		for i, element := range raw.Bytes(threads[lane][8:10]) {
			b[4*place+i%4+i/4*16][group] = int8(element)
		}
	}
	var want [32][4]uint32
	for lane := range want {
		for i := range want[lane] {
			want[lane][i] = threads[lane][i]
			for k := range b {
				want[lane][i] += uint32(int(a[lane/4+i/2*8][k]) * int(b[k][lane%4*2+i%2]))
			}
		}
	}
	if err := runSnippet(t, "mma.sync.aligned.m16n8k32.row.col.s32.u8.s8.s32"+mmaOperands, threads); err != nil {
		t.Fatal(err)
	}
	for lane := range want {
		if got := [4]uint32(threads[lane][:4]); got != want[lane] {
			t.Errorf("lane %d has %v, want %v", lane, got, want[lane])
		}
	}
}
