package qgemm

// These are in a file that every host builds, so that any host generates them all.
//go:generate go run -C ../asmgen ./qgemm -out ../qgemm/avx2_amd64.s -stubs ../qgemm/avx2_amd64.go -pkg qgemm
//go:generate go run -C ../asmgen ./qgemm -vnni -out ../qgemm/vnni_amd64.s -stubs ../qgemm/vnni_amd64.go -pkg qgemm
//go:generate go run -C ../asmgen ./neon/qgemm ../qgemm
