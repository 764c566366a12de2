//go:build !gorgonia && !nocuda

package driver

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

const libraryName = "nvcuda.dll"

func openLibrary(path string) (lookup func(string) (uintptr, error), err error) {
	// A bare name is sought in the system folder alone, so that a file in the working folder cannot stand in for it.
	flags := uintptr(windows.LOAD_LIBRARY_SEARCH_SYSTEM32)
	if filepath.IsAbs(path) {
		flags |= windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	}
	handle, err := windows.LoadLibraryEx(path, 0, flags)
	return func(name string) (uintptr, error) { return windows.GetProcAddress(handle, name) }, err
}
