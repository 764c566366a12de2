//go:build !gorgonia

package device_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/wick/wick/device"
	"github.com/wick/wick/internal/testing/cudasim"
)

func openAuto(t *testing.T) (name string, warnings []error) {
	t.Helper()
	dev, err := device.Open("auto", device.Warnings(func(err error) { warnings = append(warnings, err) }))
	if err != nil {
		t.Fatal(err)
	}
	if err := dev.Close(); err != nil {
		t.Error(err)
	}
	return dev.String(), warnings
}

func TestWithoutADriver(t *testing.T) {
	t.Setenv("WICK_CUDA_DRIVER", filepath.Join(t.TempDir(), "absent"))
	if name, warnings := openAuto(t); name != "cpu" || warnings != nil {
		t.Errorf("auto takes %s, with the warnings %v", name, warnings)
	}
	if _, err := device.Open("cuda"); err == nil || !strings.Contains(err.Error(), "no NVIDIA GPU") {
		t.Errorf("got the error %v", err)
	}
	if list := device.List(); len(list) != 1 || list[0].Name != "cpu" {
		t.Errorf("the devices are %v", list)
	}
}

func TestSimulatedAutoTakesTheGPU(t *testing.T) {
	cudasim.Install(t)
	if name, warnings := openAuto(t); name != "cuda:0" || warnings != nil {
		t.Errorf("auto takes %s, with the warnings %v", name, warnings)
	}
	if list := device.List(); len(list) < 2 || list[1].Name != "cuda:0" || !strings.Contains(list[1].Description, "GiB") {
		t.Errorf("the devices are %v", list)
	}
	for name, want := range map[string]string{"cuda:99": "no GPU 99", "cuda:-1": "no GPU -1", "cuda:": "unknown device", "gpu": "unknown device"} {
		if _, err := device.Open(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", name, err, want)
		}
	}
}

func TestSimulatedAutoPassesOverABadGPU(t *testing.T) {
	for want, bug := range map[string]string{"differs from the CPU's": "$1 $3, $2;", "ILLEGAL_ADDRESS": "st.global.u32 [0], 0;"} {
		cudasim.InstallBroken(t, "flash", `(cvt.rn.f16x2.f32 %r\d+,) (%f\d+), (%f\d+);`, bug)
		t.Setenv("WICK_CUDA_POOL", "off")
		if name, warnings := openAuto(t); name != "cpu" || len(warnings) != 1 || !strings.Contains(warnings[0].Error(), want) {
			t.Errorf("auto takes %s, with the warnings %v; want %q", name, warnings, want)
		}
	}
}
