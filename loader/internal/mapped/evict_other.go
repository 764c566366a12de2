//go:build !unix

package mapped

// evict does nothing: Windows trims a process's unused file pages itself when memory runs short.
func evict([]byte) {}
