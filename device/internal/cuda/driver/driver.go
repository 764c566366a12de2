// Package driver is the small part of NVIDIA's driver API that the CUDA back end needs.
//
// It has two bindings. The default opens the driver at run time with purego. The build tag gorgonia links it
// through gorgonia.org/cu instead, and the tag nocuda leaves both out, which makes a Linux binary static.
package driver

import "errors"

// libraryVariable names the environment variable that gives the path of the driver's library.
const libraryVariable = "WICK_CUDA_DRIVER"

var (
	// ErrUnavailable means that the machine has no NVIDIA driver, or a driver and no GPU.
	ErrUnavailable = errors.New("no NVIDIA GPU found")
	// ErrOutOfMemory means that an allocation failed. The context stays usable.
	ErrOutOfMemory = errors.New("out of GPU memory")
)

// Ptr is an address in device memory.
type Ptr uint64

// Module is loaded PTX. Like the other handles, it means something only to the Context that gave it.
type Module uintptr

// Function is a kernel of a Module.
type Function uintptr

// Graph is captured work that is ready to run.
type Graph uintptr

// Info describes a GPU.
type Info struct {
	Name            string
	Memory          int64 // bytes
	Major, Minor    int   // compute capability
	Multiprocessors int
}

// Driver is a loaded and initialised driver.
type Driver interface {
	// Version returns the newest CUDA that the driver supports, as 1000*major + 10*minor.
	Version() int
	Devices() ([]Info, error)
	// Open retains a GPU's primary context and creates a stream in it. The goroutine must be locked to its thread.
	Open(ordinal int) (Context, error)
}

// Context is a GPU with one stream. The driver keeps the current context per thread, so a caller locks its
// goroutine to the thread and calls Bind before any other method. It is not safe for concurrent use.
type Context interface {
	Bind() error

	Alloc(size int) (Ptr, error)
	Free(p Ptr) error
	// AllocPinned returns page-locked host memory, which the stream can copy without the host's help.
	AllocPinned(size int) ([]byte, error)
	FreePinned(b []byte) error

	// Load compiles PTX for this GPU.
	Load(ptx string) (Module, error)
	Unload(m Module) error
	Function(m Module, name string) (Function, error)
	// ReserveShared gives each block of f's launches so many bytes of shared memory, beyond what f declares.
	ReserveShared(f Function, bytes int) error

	// Launch queues a kernel whose one parameter is a struct with the bytes of args.
	Launch(f Function, grid [3]int, threads int, args []uint64) error
	// Upload and Download queue a copy. The host side is pinned, and is in use until Synchronize returns.
	Upload(dst Ptr, src []byte) error
	Download(dst []byte, src Ptr) error
	Synchronize() error

	Close() error
}

// Grapher is a Context that can replay queued work as a CUDA graph.
type Grapher interface {
	// Capture turns what queue puts on the stream into a graph, without running it.
	Capture(queue func() error) (Graph, error)
	Replay(g Graph) error
	DestroyGraph(g Graph) error
}
