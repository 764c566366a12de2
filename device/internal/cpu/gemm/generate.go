package gemm

// These are in a file that every host builds, so that any host generates them all.
//go:generate go run -C ../asmgen ./gemm -out ../gemm/avx2_amd64.s -stubs ../gemm/avx2_amd64.go -pkg gemm
//go:generate go run -C ../asmgen ./gemm -avx512 -out ../gemm/avx512_amd64.s -stubs ../gemm/avx512_amd64.go -pkg gemm
//go:generate go run -C ../asmgen ./gemm -bf16 -out ../gemm/avx512bf16_amd64.h -stubs ../gemm/avx512bf16_amd64.go -pkg gemm
//go:generate go run -C ../asmgen ./neon/gemm ../gemm
