// Linear for many rows and 16-bit weights at fast precision.
#include "gemm_block.cuh"

#define EACH_SHAPE(name, S)            \
  GEMM(large_##name, S, LargeShape)    \
  GEMM(square_##name, S, SquareShape)  \
  GEMM(short_##name, S, ShortShape)    \
  GEMM(thin_##name, S, ThinShape)

EACH_SHAPE(bf16, FastBF16)
EACH_SHAPE(f16, FastF16)
