// What a block does in Linear for up to four rows, whichever form its input has.
#pragma once

#include "product.cuh"
#include "rounded.cuh"
#include "threads.cuh"

template <class Input>
struct GemvArgs {
  Input input;
  i64 team;             // 1, 2 or 4 warps share a pair of weight rows, so that a short matrix still fills the GPU
  i64 gated;            // a pair is a row of products[0] and one of products[1], not two neighbours
  i64 first_block[3];   // of each product
  Product products[3];  // of one type
};

template <int Rows>
struct WarpSums { float of[GemvWarps][Rows][2]; };

template <int Type, int Rows, class Input>
DEVICE void gemv(const GemvArgs<Input>& a) {
  int which = (blockIdx.x >= a.first_block[1]) + (blockIdx.x >= a.first_block[2]);
  const Product &p = a.products[which], &second = a.products[which + a.gated];
  u32 team = a.team, warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  i64 pair = ((blockIdx.x - (u32)a.first_block[which]) * GemvWarps + warp) / team;
  i64 columns[2] = {a.gated ? pair : 2 * pair, a.gated ? pair : 2 * pair + 1};

  // Rows past the end repeat the last one, which keeps branches out of the loop.
  const u8* weights[2] = {p.weight + min(columns[0], p.out - 1) * p.row_bytes,
                          second.weight + min(columns[1], p.out - 1) * p.row_bytes};
  float sums[Rows][2] = {};
  add_products<Type>(a.input, weights, warp % team * 32 + lane, team * 32, sums);

  auto& totals = shared<WarpSums<Rows>>().of;
#pragma unroll
  for (int i = 0; i < 2 * Rows; i++) {
    float sum = across_lanes(sums[i / 2][i % 2], Plus());
    if (lane == 0) totals[warp][i / 2][i % 2] = sum;
  }
  __syncthreads();

  u32 row = lane / 2, side = lane % 2;
  i64 column = side ? columns[1] : columns[0];
  if (warp % team != 0 || row >= a.input.rows || column >= p.out) return;
  float own = 0, other = 0;
#pragma unroll 1
  for (u32 w = warp; w < warp + team; w++) own += totals[w][row][side], other += totals[w][row][1 - side];
  if (!a.gated)
    p.finish(row, column, own);
  else if (side == 0)
    p.dst[row * p.out + column] = p.activated(column, own) * second.activated(column, other);
}
