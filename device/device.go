// Package device opens the processors that tensors live and compute on.
//
// [CPU] always works, and [Open] with "auto" takes a GPU if there is a usable one. Pass the device to the functions
// that create tensors or load weights; a result stays on the device of its operands.
package device

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wick/wick/device/internal/cpu"
	"github.com/wick/wick/internal/backend"
)

type handle = backend.Handle

// Device is a CPU or a GPU. It is safe to use from many goroutines.
type Device struct {
	handle
	name, description string
}

// An Option changes how a device is opened.
type Option func(*options)

type options struct {
	threads int
	warn    func(error)
}

func collect(opts []Option) (o options) {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// Threads sets the number of threads that a CPU device computes with. The default, which any n below 1 selects,
// is the number of physical cores that the process may use. The number never changes a result.
func Threads(n int) Option { return func(o *options) { o.threads = n } }

// CPU opens the host's processor. Tensors of different CPU devices can be mixed. An idle CPU device holds no
// threads, so closing it is optional.
func CPU(opts ...Option) *Device {
	b := cpu.New(collect(opts).threads)
	return &Device{backend.NewHandle(b), "cpu", b.String()}
}

// Open opens a device by name: "cpu", "cuda" for the first GPU, "cuda:N" for another, or "auto". Auto takes the
// first GPU that opens and agrees with the CPU on a few kernels, and otherwise the CPU.
func Open(name string, opts ...Option) (*Device, error) {
	switch name {
	case "auto":
		return auto(opts), nil
	case "cpu":
		return CPU(opts...), nil
	case "cuda":
		return CUDA(0, opts...)
	}
	if digits, ok := strings.CutPrefix(name, "cuda:"); ok {
		if ordinal, err := strconv.Atoi(digits); err == nil {
			return CUDA(ordinal, opts...)
		}
	}
	return nil, fmt.Errorf("unknown device %q: use auto, cpu, cuda or cuda:N", name)
}

// String returns the name that Open takes for this device.
func (d *Device) String() string { return d.name }

// Description says what the device is, for people to read: "AVX2, 8 threads".
func (d *Device) Description() string { return d.description }

// IsCPU reports whether the device is the host's processor, for code that sizes its work by the kind of device.
func (d *Device) IsCPU() bool { return backend.Of(d).IsHost() }

// Threads returns the number of host threads that the device computes with.
func (d *Device) Threads() int {
	if b, ok := backend.Of(d).(*cpu.Backend); ok {
		return b.Threads()
	}
	return 1
}

// Device returns d, which makes a device a tensor.Place.
func (d *Device) Device() *Device { return d }

// Synchronize waits for the operations issued so far. Reading a tensor waits by itself, so only timing needs this.
func (d *Device) Synchronize() { backend.Of(d).Synchronize() }

// Close releases the device. A GPU's tensors can no longer be used.
func (d *Device) Close() error { return backend.Of(d).Close() }
