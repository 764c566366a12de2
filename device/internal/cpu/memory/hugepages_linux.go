package memory

import "golang.org/x/sys/unix"

func preferHugePages(memory []byte) {
	_ = unix.Madvise(memory, unix.MADV_HUGEPAGE) // Where they are switched off, small pages do.
}
