package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAWrittenFileRunsAsTheFlagsDo(t *testing.T) {
	file := filepath.Join(t.TempDir(), "model.gguf")
	changed := []string{"-m", tinyLlama, "--quant", "Q8_0", "--lora", "../../tests/testdata/lora/all-linear"}
	inferJSON[struct{}](t, "", append([]string{"quantize", "-o", file}, changed...)...)
	run := func(model ...string) []float64 {
		return inferJSON[runResult](t, "", append([]string{"run", "-n", "4", "hello"}, model...)...)[0].LogProbs
	}
	if got, want := run("-m", file), run(changed...); !slices.Equal(got, want) || slices.Equal(got, run("-m", tinyLlama)) {
		t.Errorf("the file gives %v, and the flags %v", got, want)
	}
}

func TestInspect(t *testing.T) {
	plain := inferJSON[inspection](t, "", "inspect", tinyLlama)[0]
	quantized := inferJSON[inspection](t, "", "inspect", "-m", tinyLlama, "--quant", "q4_0")[0]
	if plain.Bytes != 2*plain.Parameters || quantized.Parameters != plain.Parameters || quantized.Bytes > plain.Bytes/2 {
		t.Errorf("%d parameters in %d bytes became %d in %d", plain.Parameters, plain.Bytes, quantized.Parameters, quantized.Bytes)
	}
	stdout, _, _ := infer(t, "", "inspect", "--tensors", "../../tests/testdata/lora/dora/expected.safetensors")
	if !strings.Contains(strings.Join(strings.Fields(stdout), " "), "ids i64 [12] 96 B") {
		t.Errorf("a lone file shows as %q", stdout)
	}
}

func TestPullPrintsWhereAModelLies(t *testing.T) {
	if stdout, stderr, _ := infer(t, "", "pull", tinyLlama); stdout != filepath.Clean(tinyLlama)+"\n" {
		t.Errorf("got %q and %q", stdout, stderr)
	}
}

func TestBadRequestsAboutFiles(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "out.gguf")
	requireFailure(t, "--quant q4_k_m -o", "", "quantize", tinyLlama)
	requireFailure(t, "choose one of", "", "quantize", tinyLlama, "--quant", "q2_k", "-o", file)
	requireFailure(t, "cannot write", "", "quantize", tinyLlama, "--quant", "q8_0", "-o", dir)
	requireFailure(t, "cannot be written as GGUF", "", "quantize", "../../weights/tiny-whisper", "--quant", "q8_0", "-o", file)
	requireFailure(t, "two models", "", "pull", "-m", tinyLlama, tinyLlama)
	requireFailure(t, "has no config.json", "", "inspect", dir)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestQuantizeKeepsItsSource(t *testing.T) {
	file := filepath.Join(t.TempDir(), "model.gguf")
	inferJSON[any](t, "", "quantize", tinyLlama, "--quant", "f16", "-o", file)
	requireFailure(t, "is the input", "", "quantize", file, "--quant", "q4_0", "-o", file)
}
