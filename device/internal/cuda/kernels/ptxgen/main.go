//go:build linux

// Ptxgen compiles each .cu file in the working folder to ptx/NAME.ptx, with the NVRTC under $CUDA_HOME.
// With -check it writes nothing, and fails if a committed file differs from what the sources give.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ebitengine/purego"
)

// The oldest NVRTC of the 12 series gives PTX that every 12.x and 13.x driver loads.
const wantMajor, wantMinor = 12, 0

var options = []string{"--gpu-architecture=compute_80", "--std=c++17", "--device-as-default-execution-space", "--include-path=."}

// NVRTC numbers calls in comments, with a counter that runs on from whatever its thread compiled before.
var callNumber = regexp.MustCompile(` // callseq [0-9, ]+`)

type nvrtc struct {
	version func(major, minor *int32) int32
	create  func(program *uintptr, source, name string, headers int32, contents, names uintptr) int32
	compile func(program uintptr, count int32, options **byte) int32
	destroy func(program *uintptr) int32

	logSize, ptxSize func(program uintptr, size *int) int32
	log, ptx         func(program uintptr, text *byte) int32
}

func main() {
	log.SetFlags(0)
	check := flag.Bool("check", false, "compare with the committed PTX instead of writing it")
	flag.Parse()
	if err := run(*check); err != nil {
		log.Fatal("ptxgen: ", err)
	}
}

func run(check bool) error {
	compiler, err := load(filepath.Join(os.Getenv("CUDA_HOME"), "lib"))
	if err != nil {
		return fmt.Errorf("%w; set CUDA_HOME to an installation of NVRTC %d.%d", err, wantMajor, wantMinor)
	}
	sources, _ := filepath.Glob("*.cu") // the pattern is valid
	for _, source := range sources {
		ptx, err := compiler.translate(source)
		if err != nil {
			return err
		}
		path := filepath.Join("ptx", strings.TrimSuffix(source, ".cu")+".ptx")
		if committed, _ := os.ReadFile(path); bytes.Equal(committed, ptx) {
			continue
		}
		if check {
			return fmt.Errorf("%s does not match %s: run go generate", path, source)
		}
		if err := os.WriteFile(path, ptx, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func load(dir string) (*nvrtc, error) {
	// NVRTC opens its built-ins by name, which finds them only if they are loaded already.
	if _, err := purego.Dlopen(filepath.Join(dir, "libnvrtc-builtins.so.12.0"), purego.RTLD_NOW); err != nil {
		return nil, err
	}
	handle, err := purego.Dlopen(filepath.Join(dir, "libnvrtc.so.12"), purego.RTLD_NOW)
	if err != nil {
		return nil, err
	}
	n := new(nvrtc)
	for name, function := range map[string]any{
		"nvrtcVersion": &n.version, "nvrtcCreateProgram": &n.create, "nvrtcCompileProgram": &n.compile,
		"nvrtcDestroyProgram": &n.destroy, "nvrtcGetProgramLogSize": &n.logSize, "nvrtcGetProgramLog": &n.log,
		"nvrtcGetPTXSize": &n.ptxSize, "nvrtcGetPTX": &n.ptx,
	} {
		purego.RegisterLibFunc(function, handle, name)
	}
	var major, minor int32
	if n.version(&major, &minor); major != wantMajor || minor != wantMinor {
		return nil, fmt.Errorf("found NVRTC %d.%d", major, minor)
	}
	return n, nil
}

// translate compiles one file. A warning is an error.
func (n *nvrtc) translate(path string) ([]byte, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var program uintptr
	if code := n.create(&program, string(source), path, 0, 0, 0); code != 0 {
		return nil, fmt.Errorf("%s: NVRTC error %d", path, code)
	}
	defer n.destroy(&program)
	read := func(size func(uintptr, *int) int32, get func(uintptr, *byte) int32) []byte {
		length := 1
		size(program, &length)
		text := make([]byte, length+1)
		get(program, &text[0])
		return bytes.TrimRight(text, "\x00\n")
	}
	argv := make([]*byte, len(options))
	for i, option := range options {
		argv[i] = &append([]byte(option), 0)[0]
	}
	code := n.compile(program, int32(len(argv)), &argv[0])
	if messages := read(n.logSize, n.log); code != 0 || len(messages) > 0 {
		return nil, fmt.Errorf("%s: NVRTC status %d\n%s", path, code, messages)
	}
	return append(callNumber.ReplaceAll(read(n.ptxSize, n.ptx), nil), '\n'), nil
}
