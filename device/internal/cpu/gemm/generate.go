package gemm

// The directive is in a file that every host builds.
//go:generate go run -C ../asmgen ./neon/gemm ../gemm
