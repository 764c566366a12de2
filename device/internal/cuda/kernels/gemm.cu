// Linear for many rows, on the tensor cores.
#include "gemm.cuh"
#include "product.cuh"
#include "threads.cuh"

struct SplitArgs {
  Parts dst;
  const float* x;
};

// A block takes a row.
template <class S>
DEVICE void split(const SplitArgs& a) {
  const Parts& dst = a.dst;
  const float* row = a.x + blockIdx.x * dst.in;
  float x[8], scale = 1;
  if constexpr (S::type == F16) {
    float largest = 0;
    for (i64 k = 8 * threadIdx.x; k < dst.in; k += 8 * blockDim.x) load8(row + k, x), largest = largest_magnitude(largest, x);
    scale = f16_scale(across_block(largest, Larger()));
  }
  if (threadIdx.x == 0) dst.factors[blockIdx.x] = inverse_of_power(scale);
  for (i64 k = 8 * threadIdx.x; k < dst.in; k += 8 * blockDim.x) {
    load8(row + k, x);
    scale8(x, scale);
#pragma unroll
    for (int part = 0; part < S::x_parts; part++)
      *(uint4*)(dst.values + (part * dst.rows + blockIdx.x) * dst.in + k) = take_part<S::type>(x);
  }
}

// The first two of three parts serve for blocks too.
KERNEL(split_bf16, SplitArgs, 256) { split<ForBF16>(a); }
KERNEL(split_f16, SplitArgs, 256) { split<ForF16>(a); }
KERNEL(split_bf16_fast, SplitArgs, 256) { split<FastBF16>(a); }
KERNEL(split_f16_fast, SplitArgs, 256) { split<FastF16>(a); }

struct GemmArgs {
  Parts x;
  float* partial;           // [slices, rows, out], if there are several slices
  i64 slices, slice_steps;  // blockIdx.z takes a slice of `in`, so that a small result still fills the GPU
  Product product;
};

template <class S>
DEVICE void gemm(const GemmArgs& a) {
  const Product& p = a.product;
  i64 first_row = (i64)blockIdx.x * TileRows;
  int first_step = blockIdx.z * a.slice_steps, steps = min(a.slice_steps, (a.x.in + Depth - 1) / Depth - first_step);
  multiply_tile<S>(
      a.x, {p.weight, p.out, p.row_bytes, p.type}, min((i64)TileRows, a.x.rows - first_row), first_step, steps,
      [&](int row) { return first_row + row; },
      [&](int row, i64 column, float sum) {
        if (a.slices == 1)
          p.finish(first_row + row, column, sum);
        else
          a.partial[(blockIdx.z * a.x.rows + first_row + row) * p.out + column] = sum;
      });
}

KERNEL(gemm_bf16, GemmArgs, GemmThreads) { gemm<ForBF16>(a); }
KERNEL(gemm_f16, GemmArgs, GemmThreads) { gemm<ForF16>(a); }
KERNEL(gemm_blocks, GemmArgs, GemmThreads) { gemm<ForBlocks>(a); }
KERNEL(gemm_blocks_fast, GemmArgs, GemmThreads) { gemm<FastBlocks>(a); }
KERNEL(gemm_bf16_fast, GemmArgs, GemmThreads) { gemm<FastBF16>(a); }
KERNEL(gemm_f16_fast, GemmArgs, GemmThreads) { gemm<FastF16>(a); }

KERNEL(join_slices, GemmArgs, MapThreads) {
  i64 i = item(), out = a.product.out, size = a.x.rows * out;
  if (i >= size) return;
  float sum = 0;
  for (int slice = 0; slice < a.slices; slice++) sum += a.partial[slice * size + i];
  a.product.finish(i / out, i % out, sum);
}
