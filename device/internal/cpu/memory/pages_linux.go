package memory

import "golang.org/x/sys/unix"

func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // Where they are switched off, small pages do.
}

// releasePages gives whole pages of an anonymous mapping back to the system. They then read as zeros.
func releasePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_DONTNEED) // Pages that are locked stay until they are unmapped.
}
