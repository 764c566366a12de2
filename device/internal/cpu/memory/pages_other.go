//go:build !linux

package memory

func preferHugePages([]byte) {}

// releasePages leaves the pages until they are unmapped.
func releasePages([]byte) {}
