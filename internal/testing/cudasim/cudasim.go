// Package cudasim lets tests run the CUDA back end without a GPU. It compiles the real kernel sources with g++ into
// a stand-in for NVIDIA's driver, whose own sources are in the folder libcuda. It is no part of the program.
//
// The stand-in finds accesses out of bounds or out of alignment, reads of memory that nothing wrote, missing
// barriers and waits, and misuse of the driver API. It says nothing of speed, and does not run the PTX.
package cudasim

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/wick/wick/device"
)

// The environment variables that the back end reads when a GPU is opened.
const driverVariable, poolVariable = "WICK_CUDA_DRIVER", "WICK_CUDA_POOL"

// onGPU reports whether WICK_TEST_GPU=1 asks for the tests to run on the machine's own GPU instead.
func onGPU() bool { return os.Getenv("WICK_TEST_GPU") == "1" }

// Library returns the path of the simulated driver, which it builds if need be.
func Library() (string, error) { return library() }

var library = sync.OnceValues(func() (string, error) {
	s, err := readSources()
	if err != nil {
		return "", err
	}
	return s.build()
})

// Install makes the simulator the driver for the rest of the test, so that GPU 0 is a simulated one. It skips the
// test where the simulator cannot be built, and does nothing if onGPU.
func Install(t testing.TB) {
	t.Helper()
	if onGPU() {
		return
	}
	skipIfUnbuildable(t)
	path, err := library()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(driverVariable, path)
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

// InstallBroken is Install with a bug planted in the kernels: in the named file, the one occurrence of from becomes to.
func InstallBroken(t testing.TB, file, from, to string) {
	t.Helper()
	if onGPU() {
		t.Skip("only the simulator can run broken kernels")
	}
	skipIfUnbuildable(t)
	s, err := readSources()
	if err != nil {
		t.Fatal(err)
	}
	if n := bytes.Count(s[file], []byte(from)); n != 1 {
		t.Fatalf("%s holds %q %d times, not once", file, from, n)
	}
	s[file] = bytes.Replace(s[file], []byte(from), []byte(to), 1)
	path, err := s.build()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(driverVariable, path)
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
