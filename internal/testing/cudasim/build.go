package cudasim

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// Where the sources are, from the module's root.
const (
	kernelDir  = "device/internal/cuda/kernels"
	libraryDir = "internal/testing/cudasim/libcuda"
)

var (
	commonFlags = []string{"-std=c++17", "-fPIC", "-fvisibility=hidden", "-fno-strict-aliasing", "-mavx2", "-mfma", "-mf16c"}
	// A GPU faults on a misaligned access, so the kernels trap on one.
	kernelFlags = []string{"-O1", "-x", "c++", "-include", "shim.h", "-fwrapv", "-fno-math-errno", "-fno-exceptions",
		"-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"}
	// Some distributions turn on checks that mistake a switch of fibers for an attack.
	libraryFlags = []string{"-O3", "-fcf-protection=none", "-U_FORTIFY_SOURCE"}
)

// sources maps file names to their contents.
type sources map[string][]byte

// readSources reads the files from the checkout, which also tells go test's cache that the tests depend on them.
func readSources() (sources, error) {
	root, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	for {
		if _, err := os.Stat(filepath.Join(root, kernelDir)); err == nil {
			break
		}
		if root == filepath.Dir(root) {
			return nil, errors.New("the working folder is not within Wick's sources")
		}
		root = filepath.Dir(root)
	}
	s := sources{}
	for _, dir := range []string{kernelDir, libraryDir} {
		entries, err := os.ReadDir(filepath.Join(root, dir))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if slices.Contains([]string{".cu", ".cuh", ".cpp", ".h"}, filepath.Ext(e.Name())) {
				if s[e.Name()], err = os.ReadFile(filepath.Join(root, dir, e.Name())); err != nil {
					return nil, err
				}
			}
		}
	}
	return s, nil
}

// withIncludes returns a file's text, followed by that of each header that it needs.
func (s sources) withIncludes(name string) []byte {
	text := slices.Clone(s[name])
	for line := range bytes.Lines(s[name]) {
		if header, ok := strings.CutPrefix(string(line), `#include "`); ok {
			text = append(text, s.withIncludes(strings.TrimRight(header, "\"\r\n"))...)
		}
	}
	return text
}

// build returns the path of libcuda.so.1 for these sources. Objects and libraries are kept in the user's cache
// under hashes of what they are made from, so an edit recompiles only what it touches.
func (s sources) build() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "wick", "cudasim")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cache, "lock")) // the tests of several packages start together
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	work, err := os.MkdirTemp(cache, "work")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(work)
	for name, text := range s {
		if err := os.WriteFile(filepath.Join(work, name), text, 0o644); err != nil {
			return "", err
		}
	}

	var objects []string
	var compilers errgroup.Group
	compilers.SetLimit(runtime.GOMAXPROCS(0))
	for name := range s {
		var flags []string
		switch filepath.Ext(name) {
		case ".cu":
			flags = kernelFlags
		case ".cpp":
			flags = libraryFlags
		default:
			continue
		}
		args := slices.Concat(commonFlags, flags, []string{"-c", name})
		object := filepath.Join(cache, hash(args, s.withIncludes(name), s.withIncludes("shim.h"))+".o")
		objects = append(objects, object)
		compilers.Go(func() error { return compile(work, object, args) })
	}
	if err := compilers.Wait(); err != nil {
		return "", err
	}
	slices.Sort(objects)
	args := append([]string{"-shared", "-pthread", "-Wl,-soname,libcuda.so.1"}, objects...)
	library := filepath.Join(cache, hash(args), "libcuda.so.1")
	return library, compile(work, library, args)
}

func hash(args []string, texts ...[]byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", args, texts))
	return hex.EncodeToString(sum[:12])
}

// compile runs g++ in the folder work, unless its output exists.
func compile(work, output string, args []string) error {
	if _, err := os.Stat(output); err == nil {
		return nil
	}
	unfinished := filepath.Join(work, filepath.Base(output))
	cmd := exec.Command("g++", slices.Concat(args, []string{"-o", unfinished})...)
	cmd.Dir = work
	if messages, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("g++: %w\n%s", err, messages)
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return err
	}
	return os.Rename(unfinished, output)
}
