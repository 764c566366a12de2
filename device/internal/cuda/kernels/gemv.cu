// Linear for up to four rows, whose speed is that of reading the weights once.
#include "product.cuh"
#include "threads.cuh"
#include "weights.cuh"

struct GemvArgs {
  const float* x;  // [rows, in], aligned
  i64 rows, in;
  i64 team;             // 1, 2 or 4 warps share a pair of weight rows, so that a short matrix still fills the GPU
  i64 gated;            // a pair is a row of products[0] and one of products[1], not two neighbours
  i64 first_block[3];   // of each product
  Product products[3];  // of one type
};

constexpr int GemvWarps = 4;

template <int Rows>
struct WarpSums { float of[GemvWarps][Rows][2]; };

// Adds Batch chunks of a pair of weight rows. All their loads come first, because memory is fast only with many in flight.
template <int Type, int Batch, int Rows>
DEVICE void accumulate(const GemvArgs& a, const u8* (&weights)[2], u32 k, u32 stride, float (&sums)[Rows][2]) {
  float w[Batch][2][8], x[8];
#pragma unroll
  for (int i = 0; i < 2 * Batch; i++) decode8<Type>(weights[i % 2], k + i / 2 * stride, w[i / 2][i % 2]);
#pragma unroll
  for (int n = 0; n < Batch * Rows; n++) {
    int chunk = n / Rows, row = n % Rows;
    load8(a.x + (row == 0 ? 0 : min((i64)row, a.rows - 1) * a.in) + k + chunk * stride, x);
#pragma unroll
    for (int i = 0; i < 8; i++) sums[row][0] += x[i] * w[chunk][0][i], sums[row][1] += x[i] * w[chunk][1][i];
  }
}

template <int Type, int Rows>
DEVICE void gemv(const GemvArgs& a) {
  int which = (blockIdx.x >= a.first_block[1]) + (blockIdx.x >= a.first_block[2]);
  const Product &p = a.products[which], &second = a.products[which + a.gated];
  u32 team = a.team, in = a.in, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  i64 pair = ((blockIdx.x - (u32)a.first_block[which]) * GemvWarps + warp) / team;
  i64 columns[2] = {a.gated ? pair : 2 * pair, a.gated ? pair : 2 * pair + 1};

  // Rows past the end repeat the last one, which keeps branches out of the loop.
  const u8* weights[2] = {p.weight + min(columns[0], p.out - 1) * p.row_bytes,
                          second.weight + min(columns[1], p.out - 1) * p.row_bytes};
  float sums[Rows][2] = {};
  constexpr int Batch = Type == BF16 || Type == F16 ? 4 : 2;
  u32 k = (warp % team * 32 + lane) * 8, stride = team * 256;
#pragma unroll 1
  for (; k + (Batch - 1) * stride < in; k += Batch * stride) accumulate<Type, Batch>(a, weights, k, stride, sums);
#pragma unroll 1
  for (; k < in; k += stride) accumulate<Type, 1>(a, weights, k, stride, sums);

  auto& totals = shared<WarpSums<Rows>>().of;
#pragma unroll
  for (int i = 0; i < 2 * Rows; i++) {
    float sum = across_lanes(sums[i / 2][i % 2], Plus());
    if (lane == 0) totals[warp][i / 2][i % 2] = sum;
  }
  __syncthreads();

  u32 row = lane / 2, side = lane % 2;
  i64 column = side ? columns[1] : columns[0];
  if (warp % team != 0 || row >= a.rows || column >= p.out) return;
  float own = 0, other = 0;
#pragma unroll 1
  for (u32 w = warp; w < warp + team; w++) own += totals[w][row][side], other += totals[w][row][1 - side];
  if (!a.gated)
    p.finish(row, column, own);
  else if (side == 0)
    p.dst[row * p.out + column] = p.activated(column, own) * second.activated(column, other);
}

#define GEMV(name, Type)                                                 \
  KERNEL(gemv1_##name, GemvArgs, 32 * GemvWarps) { gemv<Type, 1>(a); } \
  KERNEL(gemv4_##name, GemvArgs, 32 * GemvWarps) { gemv<Type, 4>(a); }

GEMV(f32, F32)
GEMV(f16, F16)
GEMV(bf16, BF16)
EACH_BLOCK_TYPE(GEMV)
