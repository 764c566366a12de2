package cuda

import (
	"slices"
	"unsafe"

	"github.com/wick/wick/device/internal/cuda/driver"
	"github.com/wick/wick/internal/backend"
	"github.com/wick/wick/internal/fault"
)

// bounds collects what kernels find wrong with indices. Such a kernel skips the access and leaves a report, so the
// error comes with the next read, and the device stays usable.
type bounds struct {
	report     *backend.Buffer // a badIndex
	unread     bool            // a kernel that may write the report has been recorded since it was last read
	operations []string        // the names that reports give by number, from 1
}

type badIndex struct{ operation, index, size int }

const badIndexSize = int(unsafe.Sizeof(badIndex{}))

// zeroDivisor, as a size, marks the report of an integer division, the one failure that is not about an index.
const zeroDivisor = -1

type boundsArgs struct {
	report          driver.Ptr
	operation, size int
}

// within returns the arguments with which a kernel checks that an index is below size.
func (b *Backend) within(size int) boundsArgs {
	if b.report == nil {
		b.report = b.grow(badIndexSize, nil)
		b.clearReport()
	}
	if !slices.Contains(b.operations, b.operation) {
		b.operations = append(b.operations, b.operation)
	}
	b.unread = true
	return boundsArgs{driver.Ptr(b.report.Addr), 1 + slices.Index(b.operations, b.operation), size}
}

func (b *Backend) clearReport() { b.upload(driver.Ptr(b.report.Addr), make([]byte, badIndexSize)) }

// finish is wait, and then fails if an index was out of range.
func (b *Backend) finish() {
	if !b.unread {
		b.wait()
		return
	}
	b.submit()
	b.check(b.bound().Download(b.transfer[:badIndexSize], driver.Ptr(b.report.Addr)))
	b.running, b.unread = true, false
	b.wait()
	if bad := *(*badIndex)(unsafe.Pointer(&b.transfer[0])); bad.operation != 0 {
		b.clearReport()
		if bad.size == zeroDivisor {
			panic(fault.New(b.operations[bad.operation-1], "integer division by zero"))
		}
		panic(fault.New(b.operations[bad.operation-1], "index %d is out of range for a dimension of size %d", bad.index, bad.size))
	}
}
