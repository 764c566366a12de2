//go:build !linux

package mapped

func preferHugePages([]byte) {}
