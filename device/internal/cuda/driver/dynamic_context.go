//go:build (linux || windows) && !gorgonia && !nocuda

package driver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"unsafe"
)

// Constants from cuda.h.
const (
	streamNonBlocking  = 1
	captureThreadLocal = 1 // other threads may use the driver freely during a capture

	jitErrorLog     = 5
	jitErrorLogSize = 6

	maxDynamicShared = 8

	launchParamEnd     = 0
	launchParamPointer = 1
	launchParamSize    = 2
)

type dynamicContext struct {
	*library
	device, context, stream uintptr
	shared                  map[Function]int // bytes
}

func (l *library) Open(ordinal int) (Context, error) {
	device, err := l.device(ordinal)
	if err != nil {
		return nil, err
	}
	c := &dynamicContext{library: l, device: device, shared: map[Function]int{}}
	if err := l.call("cuDevicePrimaryCtxRetain", uintptr(unsafe.Pointer(&c.context)), device); err != nil {
		return nil, err
	}
	if err = c.Bind(); err == nil {
		err = l.call("cuStreamCreate", uintptr(unsafe.Pointer(&c.stream)), streamNonBlocking)
	}
	if err != nil {
		return nil, errors.Join(err, l.call("cuDevicePrimaryCtxRelease_v2", device))
	}
	return c, nil
}

func (c *dynamicContext) Close() error {
	return cmp.Or(c.call("cuStreamDestroy_v2", c.stream), c.call("cuDevicePrimaryCtxRelease_v2", c.device))
}

func (c *dynamicContext) Bind() error { return c.call("cuCtxSetCurrent", c.context) }

func (c *dynamicContext) Alloc(size int) (p Ptr, err error) {
	err = c.call("cuMemAlloc_v2", uintptr(unsafe.Pointer(&p)), uintptr(size))
	return p, err
}

func (c *dynamicContext) Free(p Ptr) error { return c.call("cuMemFree_v2", uintptr(p)) }

func (c *dynamicContext) AllocPinned(size int) ([]byte, error) {
	var p *byte
	if err := c.call("cuMemAllocHost_v2", uintptr(unsafe.Pointer(&p)), uintptr(size)); err != nil {
		return nil, err
	}
	return unsafe.Slice(p, size), nil
}

func (c *dynamicContext) FreePinned(b []byte) error {
	return c.call("cuMemFreeHost", uintptr(unsafe.Pointer(&b[0])))
}

func (c *dynamicContext) Load(ptx string) (m Module, err error) {
	text, log := append([]byte(ptx), 0), make([]byte, 4096)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&log[0])
	options, values := [...]int32{jitErrorLog, jitErrorLogSize}, [...]uintptr{uintptr(unsafe.Pointer(&log[0])), uintptr(len(log))}
	err = c.call("cuModuleLoadDataEx", uintptr(unsafe.Pointer(&m)), uintptr(unsafe.Pointer(&text[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if log, _, _ = bytes.Cut(log, []byte{0}); err != nil && len(log) > 0 {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(log))
	}
	return m, err
}

func (c *dynamicContext) Unload(m Module) error { return c.call("cuModuleUnload", uintptr(m)) }

func (c *dynamicContext) Function(m Module, name string) (f Function, err error) {
	text := append([]byte(name), 0)
	err = c.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&f)), uintptr(m), uintptr(unsafe.Pointer(&text[0])))
	return f, err
}

func (c *dynamicContext) ReserveShared(f Function, bytes int) error {
	c.shared[f] = bytes
	return c.call("cuFuncSetAttribute", uintptr(f), maxDynamicShared, uintptr(bytes))
}

func (c *dynamicContext) Launch(f Function, grid [3]int, threads int, args []uint64) error {
	// The arguments go as one buffer with its size, so the driver can refuse a struct that is not the kernel's.
	size := 8 * len(args)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&args[0])
	pinner.Pin(&size)
	extra := [...]uintptr{
		launchParamPointer, uintptr(unsafe.Pointer(&args[0])),
		launchParamSize, uintptr(unsafe.Pointer(&size)),
		launchParamEnd,
	}
	return c.call("cuLaunchKernel", uintptr(f), uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]),
		uintptr(threads), 1, 1, uintptr(c.shared[f]), c.stream, 0, uintptr(unsafe.Pointer(&extra)))
}

func (c *dynamicContext) Upload(dst Ptr, src []byte) error {
	return c.call("cuMemcpyHtoDAsync_v2", uintptr(dst), uintptr(unsafe.Pointer(&src[0])), uintptr(len(src)), c.stream)
}

func (c *dynamicContext) Download(dst []byte, src Ptr) error {
	return c.call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(&dst[0])), uintptr(src), uintptr(len(dst)), c.stream)
}

func (c *dynamicContext) Synchronize() error { return c.call("cuStreamSynchronize", c.stream) }

func (c *dynamicContext) Capture(queue func() error) (g Graph, err error) {
	if err := c.call("cuStreamBeginCapture_v2", c.stream, captureThreadLocal); err != nil {
		return 0, err
	}
	var template uintptr
	queued := queue() // the capture must end even if this fails
	if err := c.call("cuStreamEndCapture", c.stream, uintptr(unsafe.Pointer(&template))); err != nil {
		return 0, cmp.Or(queued, err)
	}
	if err = queued; err == nil {
		err = c.call("cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&g)), template, 0)
	}
	return g, cmp.Or(err, c.call("cuGraphDestroy", template))
}

func (c *dynamicContext) Replay(g Graph) error { return c.call("cuGraphLaunch", uintptr(g), c.stream) }

func (c *dynamicContext) DestroyGraph(g Graph) error { return c.call("cuGraphExecDestroy", uintptr(g)) }
