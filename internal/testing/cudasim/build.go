package cudasim

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// The simulator's folder, from the module's root.
const simulatorDir = "internal/testing/cudasim"

// The interpreter relies on vectorised loops, and on each float operation being the one written.
var compilerFlags = []string{
	"-std=c++20", "-O2", "-fvect-cost-model=dynamic", "-mavx2", "-mfma", "-mf16c", "-fPIC", "-fvisibility=hidden",
	"-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math",
}

// moduleRoot finds the checkout that the working folder is in.
func moduleRoot() (string, error) {
	root, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, simulatorDir)); err == nil {
			return root, nil
		}
	}
	return "", errors.New("the working folder is not within Wick's sources")
}

// sources maps file names to their contents.
type sources map[string][]byte

// readSources reads the files of some folders, which also tells go test's cache that the tests depend on them.
func readSources(dirs ...string) (sources, error) {
	s := sources{}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if s[e.Name()], err = os.ReadFile(filepath.Join(dir, e.Name())); err != nil {
				return nil, err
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

// build returns the path of libcuda.so.1, which has the translator beside it. They and the objects are kept in the
// user's cache under hashes of what they are made from, so an edit recompiles only what it touches.
func build() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, simulatorDir)
	translator, err := readSources(filepath.Join(dir, "ptx"), filepath.Join(dir, "translate"))
	if err != nil {
		return "", err
	}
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

	objects, err := compileObjects(filepath.Join(dir, "libcuda"), cache)
	if err != nil {
		return "", err
	}
	link := append([]string{"-shared", "-pthread", "-Wl,-soname,libcuda.so.1"}, objects...)
	library := filepath.Join(cache, hash(link, translator), "libcuda.so.1")
	return library, errors.Join(
		produce(library, dir, "g++", link...),
		produce(translatorOf(library), filepath.Join(dir, "translate"), "go", "build", "-buildvcs=false"),
	)
}

func translatorOf(library string) string { return filepath.Join(filepath.Dir(library), "translate") }

// compileObjects compiles each .cpp file in dir, and returns the objects' paths.
func compileObjects(dir, cache string) (objects []string, err error) {
	s, err := readSources(dir)
	if err != nil {
		return nil, err
	}
	var compilers errgroup.Group
	compilers.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if filepath.Ext(name) == ".cpp" {
			args := slices.Concat(compilerFlags, []string{"-c", name})
			object := filepath.Join(cache, hash(args, s.withIncludes(name))+".o")
			objects = append(objects, object)
			compilers.Go(func() error { return produce(object, dir, "g++", args...) })
		}
	}
	return objects, compilers.Wait()
}

func hash(args []string, texts any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%s", args, texts))
	return hex.EncodeToString(sum[:12])
}

// produce runs a compiler in the folder dir, unless its output exists.
func produce(output, dir, compiler string, args ...string) error {
	if _, err := os.Stat(output); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(output), 0o755); err != nil {
		return err
	}
	unfinished := output + ".part"
	cmd := exec.Command(compiler, slices.Concat(args, []string{"-o", unfinished})...)
	cmd.Dir = dir
	if messages, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", compiler, err, messages)
	}
	return os.Rename(unfinished, output)
}
