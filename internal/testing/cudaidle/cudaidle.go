// Package cudaidle stands in for NVIDIA's driver with one that does nothing, so that what the CUDA back end costs the
// host can be measured without a GPU. It is no part of the program.
package cudaidle

import (
	_ "embed"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wick/wick/device"
)

//go:embed libcuda/idle.cpp
var source string

// Open returns a GPU that is closed when the test ends. Its results mean nothing. It skips the test without Linux and g++.
func Open(t testing.TB) *device.Device {
	t.Helper()
	if _, err := exec.LookPath("g++"); err != nil || runtime.GOOS != "linux" {
		t.Skip("the idle driver needs Linux and g++")
	}
	library := filepath.Join(t.TempDir(), "libcuda.so.1")
	compiler := exec.Command("g++", "-O2", "-shared", "-fPIC", "-x", "c++", "-", "-o", library)
	compiler.Stdin = strings.NewReader(source)
	if messages, err := compiler.CombinedOutput(); err != nil {
		t.Fatalf("g++: %v\n%s", err, messages)
	}
	t.Setenv("WICK_CUDA_DRIVER", library)
	t.Setenv("WICK_CUDA_POOL", "")
	dev, err := device.CUDA(0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = dev.Close() }) // This driver cannot fail.
	return dev
}
