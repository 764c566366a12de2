//go:build !gorgonia && !nocuda

package driver

import "github.com/ebitengine/purego"

// The name without a version belongs to the toolkit, where it is a stub.
const libraryName = "libcuda.so.1"

func openLibrary(path string) (lookup func(string) (uintptr, error), err error) {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return func(name string) (uintptr, error) { return purego.Dlsym(handle, name) }, err
}
