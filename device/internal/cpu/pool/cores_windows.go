package pool

import (
	"io/fs"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// physicalCores asks for a record of each core, in all processor groups.
func physicalCores(fs.FS) int {
	const relationProcessorCore = 0
	describe := windows.NewLazySystemDLL("kernel32.dll").NewProc("GetLogicalProcessorInformationEx")
	var size uint32
	_, _, _ = describe.Call(relationProcessorCore, 0, uintptr(unsafe.Pointer(&size))) // It fails, and sets the size.
	if size == 0 {
		return runtime.NumCPU()
	}
	records := make([]byte, size)
	ok, _, _ := describe.Call(relationProcessorCore,
		uintptr(unsafe.Pointer(&records[0])), uintptr(unsafe.Pointer(&size)))
	if ok == 0 {
		return runtime.NumCPU()
	}
	return countRecords(records[:size])
}
