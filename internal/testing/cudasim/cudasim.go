// Package cudasim lets tests run the CUDA back end without a GPU. It builds a stand-in for NVIDIA's driver, from the
// folder libcuda, which has the package ptx translate the PTX that it is given, and interprets that a warp at a time.
// It is no part of the program.
//
// The stand-in finds accesses out of bounds or out of alignment, reads of memory that nothing wrote, races,
// missing waits, and misuse of the driver API. It says nothing of speed.
package cudasim

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/wick/wick/device"
)

// The environment variables that the back end reads when a GPU is opened.
const driverVariable, poolVariable = "WICK_CUDA_DRIVER", "WICK_CUDA_POOL"

// modelVariable tells the simulated driver which GPU to be.
const modelVariable = "WICK_SIMULATED_GPU"

// onGPU reports whether WICK_TEST_GPU=1 asks for the tests to run on the machine's own GPU instead.
func onGPU() bool { return os.Getenv("WICK_TEST_GPU") == "1" }

// Library returns the path of the simulated driver, which it builds if need be.
func Library() (string, error) { return library() }

var library = sync.OnceValues(build)

// Install makes the simulator the driver for the rest of the test, so that GPU 0 is a simulated one. It skips the
// test where the simulator cannot be built, and does nothing if onGPU.
func Install(t testing.TB) {
	t.Helper()
	if onGPU() {
		return
	}
	skipIfUnbuildable(t)
	os.Getenv(modelVariable) // so that go test's cache knows that the result depends on it
	path, err := library()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(driverVariable, path)
}

// InstallModel is Install for a test that needs the simulator itself, as an A100 or as an H100.
func InstallModel(t testing.TB, model string) {
	t.Helper()
	if onGPU() {
		t.Skip("it is a test of the simulator")
	}
	Install(t)
	t.Setenv(modelVariable, model)
}

// Open returns a simulated GPU that is closed when the test ends. Its pool is off, so every buffer has guard pages
// of its own and starts as poison.
func Open(t testing.TB) *device.Device {
	t.Helper()
	t.Setenv(poolVariable, "off")
	Install(t)
	return open(t)
}

// OpenPooled is Open with memory managed as it is for users.
func OpenPooled(t testing.TB) *device.Device {
	t.Helper()
	t.Setenv(poolVariable, "")
	Install(t)
	return open(t)
}

func open(t testing.TB) *device.Device {
	t.Helper()
	dev, err := device.CUDA(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dev.Close(); err != nil {
			t.Error(err)
		}
	})
	return dev
}

// InstallBroken is Install with a bug planted in the PTX of one family of kernels: each match of the regular
// expression is replaced, as by Regexp.ReplaceAll. The broken GPU shares nothing with the sound one.
func InstallBroken(t testing.TB, family, pattern, replacement string) {
	t.Helper()
	if onGPU() {
		t.Skip("only the simulator can run broken kernels")
	}
	Install(t)
	root, err := moduleRoot()
	if err != nil {
		t.Fatal(err)
	}
	sound := readFile(t, filepath.Join(root, "device/internal/cuda/kernels/ptx", family+".ptx"))
	broken := regexp.MustCompile(pattern).ReplaceAll(sound, []byte(replacement))
	if bytes.Equal(broken, sound) {
		t.Fatalf("nothing in %s.ptx matches %s", family, pattern)
	}

	// A copy of the library runs the translator beside it, which here swaps the one module.
	dir, original := t.TempDir(), os.Getenv(driverVariable)
	for name, data := range map[string][]byte{
		"libcuda.so.1": readFile(t, original), "real": readFile(t, translatorOf(original)),
		"sound.ptx": sound, "broken.ptx": broken, "translate": []byte(swapScript),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv(driverVariable, filepath.Join(dir, "libcuda.so.1"))
}

const swapScript = `#!/bin/sh
cd "${0%/*}" && cat >given.ptx
if cmp -s given.ptx sound.ptx; then ./real <broken.ptx; else ./real <given.ptx; fi
`

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func skipIfUnbuildable(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" || !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		t.Skip("the GPU simulator needs Linux on x86-64 with AVX2")
	}
	if _, err := exec.LookPath("g++"); err != nil {
		t.Skip("the GPU simulator needs g++")
	}
}
