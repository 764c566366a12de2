package atomicfile

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Discard removes what an unfinished [Write] to path has written, for a process that is ending without waiting for it.
func Discard(path string) {
	partial := regexp.MustCompile(`^\.[A-Z2-7]{8}\.partial$`)
	folder, name := filepath.Dir(path), filepath.Base(path)
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Name(), name); ok && partial.MatchString(rest) {
			os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
