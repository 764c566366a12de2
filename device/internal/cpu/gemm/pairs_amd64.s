//go:build !softbf16

// Go's assembler lacks this instruction, so the generator supplies its bytes.
#define VDPBF16PS(a, b, sum, prefix, opcode) LONG prefix; WORD opcode

#include "avx512bf16_amd64.h"
