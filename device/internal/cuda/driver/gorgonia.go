//go:build gorgonia && !nocuda

package driver

// #include <cuda.h>
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"gorgonia.org/cu"
)

// linked is the driver as gorgonia.org/cu binds it. That package initialises the driver when the program starts,
// and ends the program if there is no GPU.
type linked struct{}

// Load returns the driver that the program was linked against.
func Load() (Driver, error) { return linked{}, nil }

func (linked) Version() int { return cu.Version() }

func (linked) Devices() ([]Info, error) {
	count, err := cu.NumDevices()
	if err != nil {
		return nil, err
	}
	infos := make([]Info, count)
	for i := range infos {
		device, err := cu.GetDevice(i)
		if err != nil {
			return nil, err
		}
		info := &infos[i]
		var errs [4]error
		info.Name, errs[0] = device.Name()
		info.Memory, errs[1] = device.TotalMem()
		info.Major, info.Minor, errs[2] = device.ComputeCapability()
		info.Multiprocessors, errs[3] = device.Attribute(cu.MultiprocessorCount)
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

// linkedContext gives out indices as handles, because those of package cu are opaque.
type linkedContext struct {
	device    cu.Device
	context   cu.CUContext
	stream    cu.Stream
	modules   []cu.Module
	functions []cu.Function
	shared    map[Function]int // bytes
}

func (linked) Open(ordinal int) (Context, error) {
	device, err := cu.GetDevice(ordinal)
	if err != nil {
		return nil, err
	}
	c := &linkedContext{device: device, shared: map[Function]int{}}
	if c.context, err = device.RetainPrimaryCtx(); err != nil {
		return nil, err
	}
	if err = c.Bind(); err == nil {
		c.stream, err = cu.MakeStream(cu.NonBlocking)
	}
	if err != nil {
		return nil, errors.Join(err, device.ReleasePrimaryCtx())
	}
	return c, nil
}

func (c *linkedContext) Close() error {
	return cmp.Or(c.stream.Destroy(), c.device.ReleasePrimaryCtx())
}

func (c *linkedContext) Bind() error { return cu.SetCurrentContext(c.context) }

func (c *linkedContext) Alloc(size int) (Ptr, error) {
	p, err := cu.MemAlloc(int64(size))
	if errors.Is(err, cu.OutOfMemory) {
		err = ErrOutOfMemory
	}
	return Ptr(p), err
}

func (c *linkedContext) Free(p Ptr) error { return cu.MemFree(cu.DevicePtr(p)) }

// AllocPinned calls the driver itself: package cu can free pinned memory but not allocate it.
func (c *linkedContext) AllocPinned(size int) ([]byte, error) {
	var p unsafe.Pointer
	if code := C.cuMemAllocHost(&p, C.size_t(size)); code != C.CUDA_SUCCESS {
		return nil, fmt.Errorf("cuMemAllocHost: CUDA error %d", code)
	}
	return unsafe.Slice((*byte)(p), size), nil
}

func (c *linkedContext) FreePinned(b []byte) error { return cu.MemFreeHost(unsafe.Pointer(&b[0])) }

func (c *linkedContext) Load(ptx string) (Module, error) {
	m, err := cu.LoadData(ptx)
	c.modules = append(c.modules, m)
	return Module(len(c.modules) - 1), err
}

func (c *linkedContext) Unload(m Module) error { return c.modules[m].Unload() }

func (c *linkedContext) Function(m Module, name string) (Function, error) {
	f, err := c.modules[m].Function(name)
	c.functions = append(c.functions, f)
	return Function(len(c.functions) - 1), err
}

// ReserveShared calls the driver itself too, with the handle that is a cu.Function's one field.
func (c *linkedContext) ReserveShared(f Function, bytes int) error {
	c.shared[f] = bytes
	handle := *(*C.CUfunction)(unsafe.Pointer(&c.functions[f]))
	code := C.cuFuncSetAttribute(handle, C.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, C.int(bytes))
	if code != C.CUDA_SUCCESS {
		return fmt.Errorf("cuFuncSetAttribute: CUDA error %d", code)
	}
	return nil
}

// Launch passes the struct a word at a time. Package cu copies eight bytes for each argument into one array,
// so the first argument that the driver sees points at the whole struct, and the driver reads no second one.
func (c *linkedContext) Launch(f Function, grid [3]int, threads int, args []uint64) error {
	words := make([]unsafe.Pointer, len(args))
	for i := range args {
		words[i] = unsafe.Pointer(&args[i])
	}
	return c.functions[f].Launch(grid[0], grid[1], grid[2], threads, 1, 1, c.shared[f], c.stream, words)
}

func (c *linkedContext) Upload(dst Ptr, src []byte) error {
	return cu.MemcpyHtoDAsync(cu.DevicePtr(dst), unsafe.Pointer(&src[0]), int64(len(src)), c.stream)
}

func (c *linkedContext) Download(dst []byte, src Ptr) error {
	return cu.MemcpyDtoHAsync(unsafe.Pointer(&dst[0]), cu.DevicePtr(src), int64(len(dst)), c.stream)
}

func (c *linkedContext) Synchronize() error { return c.stream.Synchronize() }
