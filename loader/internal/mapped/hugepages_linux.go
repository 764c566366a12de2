package mapped

import "golang.org/x/sys/unix"

// preferHugePages spares fresh memory a fault for every small page, which costs more than most conversions do.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) } // mere advice
