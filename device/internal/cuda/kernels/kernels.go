// Package kernels holds the CUDA C sources of the back end, a file per family, and the PTX made from them.
//
// After changing a source, run "go generate" here with CUDA_HOME set to an installation of NVRTC 12.0.
package kernels

import "embed"

//go:generate go run ./ptxgen

//go:embed ptx/*.ptx
var files embed.FS

// PTX returns the compiled form of family.cu.
func PTX(family string) (string, error) {
	text, err := files.ReadFile("ptx/" + family + ".ptx")
	return string(text), err
}
