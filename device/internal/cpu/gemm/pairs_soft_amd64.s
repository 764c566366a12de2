//go:build softbf16

// The tag softbf16 lets a processor without VDPBF16PS test the kernels, by putting the instruction's definition in its
// place: a multiply-add of the upper halves, then one of the lower. The real one also takes denormals for zero.
//
// Only Z30 is free, so one factor waits below the stack pointer, in the room that Go leaves for NOSPLIT functions.
#define VDPBF16PS(a, b, sum, prefix, opcode) \
	VPANDD.BCST upper<>(SB), a, Z30 \
	VMOVUPS     Z30, -64(SP)        \
	VPANDD.BCST upper<>(SB), b, Z30 \
	VFMADD231PS -64(SP), Z30, sum   \
	VPSLLD      $16, a, Z30         \
	VMOVUPS     Z30, -64(SP)        \
	VPSLLD      $16, b, Z30         \
	VFMADD231PS -64(SP), Z30, sum

// This rounds Z0 to Y0, with ties to even.
#define VCVTNEPS2BF16 \
	VPSLLD      $15, Z0, Z30           \
	VPSRLD      $31, Z30, Z30          \
	VPADDD.BCST nearlyHalf<>(SB), Z30, Z30 \
	VCMPPS      $7, Z0, Z0, K1         \
	VPADDD      Z30, Z0, K1, Z0        \
	VPSRLD      $16, Z0, Z0            \
	VPMOVDW     Z0, Y0

#include "avx512bf16_amd64.h"

DATA nearlyHalf<>(SB)/4, $0x7fff
GLOBL nearlyHalf<>(SB), RODATA|NOPTR, $4

DATA upper<>(SB)/4, $0xffff0000
GLOBL upper<>(SB), RODATA|NOPTR, $4
