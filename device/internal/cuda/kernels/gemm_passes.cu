// The passes before and after a product on the tensor cores: cutting or rounding its input, and joining its slices.
#include "gemm_block.cuh"
#include "gemm_rounded.cuh"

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

// blockIdx.x is the row, and a thread takes eight of its elements.
KERNEL(round_pieces, SplitArgs, MapThreads) {
  i64 in = a.dst.in, chunk = blockIdx.y * MapThreads + threadIdx.x;
  Rounded r = round_chunk(a.x + blockIdx.x * in + min(8 * chunk, in - 8));
  int sum = across_lanes<4>(r.sum, Plus());
  if (8 * chunk >= in) return;
  Piece& piece = ((Piece*)a.dst.values)[blockIdx.x * pieces_in(in) + chunk / 16];
  u32 run = chunk / 4 % 4, t = chunk % 4;
  piece.words[run][0][t] = r.q.x, piece.words[run][1][t] = r.q.y;
  if (t == 0) piece.factors[run] = {r.scale, r.scale * sum};
}

// blockIdx.y is the product.
KERNEL(join_slices, GemmArgs, MapThreads) {
  const Product& p = a.products[blockIdx.y];
  i64 row = item() / p.out, column = item() % p.out;
  if (row >= a.x.rows) return;
  float sum = 0, up = 0;
#pragma unroll 2
  for (int slice = 0; slice < a.slices; slice++) {
    sum += a.partial_sum(blockIdx.y, slice, row, column);
    if (a.gated) up += a.partial_sum(1, slice, row, column);
  }
  if (a.gated)
    p.dst[item()] = p.activated(column, sum) * a.products[1].activated(column, up);
  else
    p.finish(row, column, sum);
}
