package qgemm

// These are in a file that every host builds, so that any host generates them all.
//go:generate go run -C ../asmgen ./qgemm -out ../qgemm/avx2_amd64.s -stubs ../qgemm/avx2_amd64.go -pkg qgemm
//go:generate go run -C ../asmgen ./qgemm -vnni -out ../qgemm/avxvnni_amd64.s -stubs ../qgemm/avxvnni_amd64.go -pkg qgemm
//go:generate go run -C ../asmgen ./qgemm -avx512 -out ../qgemm/avx512_amd64.s -stubs ../qgemm/avx512_amd64.go -pkg qgemm
//go:generate go run -C ../asmgen ./qgemm -avx512 -vnni -out ../qgemm/avx512vnni_amd64.s -stubs ../qgemm/avx512vnni_amd64.go -pkg qgemm
//go:generate go run -C ../asmgen ./neon/qgemm ../qgemm
