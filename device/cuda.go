package device

import (
	"errors"
	"fmt"
	"log"

	"github.com/wick/wick/device/internal/cuda"
	"github.com/wick/wick/internal/backend"
)

// ErrOutOfMemory is matched by the error of an operation that a GPU has no room for. The device stays usable.
var ErrOutOfMemory = cuda.ErrOutOfMemory

// ErrLost is matched by the error of every operation on a GPU that has had a fault, such as a failure of its memory.
// Only starting the program again brings it back.
var ErrLost = cuda.ErrLost

// Err returns nil while the device can compute, and an error that matches [ErrLost] once an operation has found that it
// cannot. It suits a health check: it neither waits nor computes.
func (d *Device) Err() error {
	if gpu, ok := backend.Of(d).(*cuda.Backend); ok {
		return gpu.Err()
	}
	return nil
}

// CUDA opens an NVIDIA GPU by its number, from 0. It needs only the driver, version 525 or later, and a GPU of
// compute capability 8.0 or later. Each call gives a device of its own, whose tensors mix with no other's. It takes
// the options that [Open] does, of which none concerns a GPU.
func CUDA(ordinal int, _ ...Option) (*Device, error) {
	b, err := cuda.Open(ordinal)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", gpuName(ordinal), err)
	}
	return &Device{backend.NewHandle(b), gpuName(ordinal), b.String()}, nil
}

func gpuName(ordinal int) string { return fmt.Sprint("cuda:", ordinal) }

// Info describes a device that has not been opened.
type Info struct {
	Name        string // as [Open] takes it
	Description string // as [Device.Description] gives it
}

// List returns the CPU, and then each GPU that Wick supports.
func List() []Info {
	host := CPU()
	list := []Info{{host.name, host.description}}
	gpus, _ := cuda.Devices() // CUDA gives the reason when there are none
	for i, gpu := range gpus {
		if cuda.Supports(gpu) == nil {
			list = append(list, Info{gpuName(i), cuda.Describe(gpu)})
		}
	}
	return list
}

// Warnings sets the function that learns why "auto" passed over a GPU. The default prints to the standard logger.
// A machine without a GPU causes no warning.
func Warnings(f func(error)) Option { return func(o *options) { o.warn = f } }

func auto(opts []Option) *Device {
	warn := collect(opts).warn
	if warn == nil {
		warn = func(err error) { log.Print("wick: ", err) }
	}
	host := CPU(opts...)
	gpus, err := cuda.Devices()
	if err != nil && !errors.Is(err, cuda.ErrUnavailable) {
		warn(fmt.Errorf("not using CUDA: %w", err))
	}
	for i := range gpus {
		gpu, err := CUDA(i)
		if err != nil {
			warn(err)
			continue
		}
		if err = agree(backend.Of(gpu).(*cuda.Backend), backend.Of(host)); err == nil {
			return gpu
		}
		warn(fmt.Errorf("not using %v: %w", gpu, err))
		_ = gpu.Close() // it can only repeat the failure
	}
	return host
}
