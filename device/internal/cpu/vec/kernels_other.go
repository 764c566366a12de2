//go:build !amd64

package vec

var native kernels
