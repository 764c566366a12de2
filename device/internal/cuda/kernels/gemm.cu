// Linear for many rows, on the tensor cores, at exact precision.
#include "gemm_block.cuh"

GEMM(bf16, ForBF16, ExactShape)
GEMM(f16, ForF16, ExactShape)
GEMM(blocks, ForBlocks, ExactShape)
