// Linear for up to four rows, whose speed is that of reading the weights once.
#include "gemv_block.cuh"

#define GEMV(name, Type)                                                 \
  KERNEL(gemv1_##name, GemvArgs<GemvInput>, 32 * GemvWarps) { gemv<Type, 1>(a); } \
  KERNEL(gemv4_##name, GemvArgs<GemvInput>, 32 * GemvWarps) { gemv<Type, 4>(a); }

GEMV(f32, F32)
GEMV(f16, F16)
GEMV(bf16, BF16)
EACH_BLOCK_TYPE(GEMV)
