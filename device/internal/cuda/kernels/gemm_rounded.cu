// Linear for many rows and quantised weights at fast precision.
#include "gemm_block.cuh"
#include "gemm_rounded.cuh"

KERNEL(gemm_rounded, GemmArgs, RoundedShape::threads) {
  gemm_tile<RoundedShape>(a, [&](const auto&... tile) { multiply_rounded(a.x, tile...); });
}
