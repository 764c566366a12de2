//go:build !softbf16

// Go's assembler lacks these instructions. The generator supplies the first one's bytes.
#define VDPBF16PS(a, b, sum, prefix, opcode) LONG prefix; WORD opcode
#define VCVTNEPS2BF16 LONG $0x487ef262; WORD $0xc072 // Z0 to Y0

#include "avx512bf16_amd64.h"
