//go:build (linux || windows) && !gorgonia && !nocuda

package driver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Constants from cuda.h.
const (
	errorOutOfMemory = 2
	errorStubLibrary = 34
	errorNoDevice    = 100

	attributeMultiprocessors = 16
	attributeMajor           = 75
	attributeMinor           = 76
)

// symbols lists the functions that we call. Where cuda.h redirects a name to _v2, the plain symbol still
// exists and takes 32-bit sizes, so the suffix matters.
var symbols = []string{
	"cuInit", "cuDriverGetVersion", "cuGetErrorName",
	"cuDeviceGetCount", "cuDeviceGet", "cuDeviceGetName", "cuDeviceGetAttribute", "cuDeviceTotalMem_v2",
	"cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease_v2", "cuCtxSetCurrent",
	"cuMemAlloc_v2", "cuMemFree_v2", "cuMemAllocHost_v2", "cuMemFreeHost",
	"cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2",
	"cuModuleLoadDataEx", "cuModuleUnload", "cuModuleGetFunction", "cuFuncSetAttribute", "cuLaunchKernel",
	"cuStreamCreate", "cuStreamDestroy_v2", "cuStreamSynchronize", "cuStreamBeginCapture_v2", "cuStreamEndCapture",
	"cuGraphInstantiateWithFlags", "cuGraphLaunch", "cuGraphDestroy", "cuGraphExecDestroy",
}

// library is the driver, opened at run time. It is never closed, because it runs threads of its own.
type library struct {
	functions map[string]uintptr
	version   int32
}

// Load opens and initialises the driver. Without a driver or a GPU the error matches ErrUnavailable.
func Load() (Driver, error) {
	lookup, err := openLibrary(cmp.Or(os.Getenv(libraryVariable), libraryName))
	if err != nil {
		return nil, fmt.Errorf("%w: the NVIDIA driver is not installed (%w)", ErrUnavailable, err)
	}
	l := &library{functions: make(map[string]uintptr, len(symbols))}
	for _, name := range symbols {
		if l.functions[name], err = lookup(name); err != nil {
			return nil, fmt.Errorf("the NVIDIA driver lacks %s: install version 525 or later", name)
		}
	}
	if err := l.call("cuInit", 0); err != nil {
		return nil, err
	}
	return l, l.call("cuDriverGetVersion", uintptr(unsafe.Pointer(&l.version)))
}

// call runs a driver function. The directive moves whatever an argument points at to the heap and keeps it
// alive, provided that the conversion to uintptr is written in the argument list.
//
//go:uintptrescapes
func (l *library) call(name string, args ...uintptr) error {
	r, _, _ := purego.SyscallN(l.functions[name], args...)
	switch code := int32(r); code {
	case 0:
		return nil
	case errorOutOfMemory:
		return ErrOutOfMemory
	case errorNoDevice, errorStubLibrary:
		return ErrUnavailable
	default:
		return fmt.Errorf("%s: %s", name, l.errorName(code))
	}
}

func (l *library) errorName(code int32) string {
	var name *byte
	purego.SyscallN(l.functions["cuGetErrorName"], uintptr(code), uintptr(unsafe.Pointer(&name)))
	if name == nil {
		return fmt.Sprint("CUDA error ", code)
	}
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(name), n)) != 0 {
		n++
	}
	return unsafe.String(name, n) // a constant of the library
}

func (l *library) Version() int { return int(l.version) }

func (l *library) Devices() ([]Info, error) {
	var count int32
	if err := l.call("cuDeviceGetCount", uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	infos := make([]Info, count)
	for i := range infos {
		device, err := l.device(i)
		if err != nil {
			return nil, err
		}
		attribute := func(which uintptr) int {
			var value int32
			err = errors.Join(err, l.call("cuDeviceGetAttribute", uintptr(unsafe.Pointer(&value)), which, device))
			return int(value)
		}
		info := &infos[i]
		info.Major, info.Minor = attribute(attributeMajor), attribute(attributeMinor)
		info.Multiprocessors = attribute(attributeMultiprocessors)
		name := make([]byte, 256)
		if err := cmp.Or(err,
			l.call("cuDeviceGetName", uintptr(unsafe.Pointer(&name[0])), uintptr(len(name)), device),
			l.call("cuDeviceTotalMem_v2", uintptr(unsafe.Pointer(&info.Memory)), device),
		); err != nil {
			return nil, err
		}
		name, _, _ = bytes.Cut(name, []byte{0})
		info.Name = string(name)
	}
	return infos, nil
}

func (l *library) device(ordinal int) (uintptr, error) {
	var device int32
	err := l.call("cuDeviceGet", uintptr(unsafe.Pointer(&device)), uintptr(ordinal))
	return uintptr(device), err
}
