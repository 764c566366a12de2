// The products of a pair of weight rows with a few rows of input.
#pragma once

#include "weights.cuh"

constexpr int GemvWarps = 4;

struct GemvInput {
  const float* x;  // [rows, in], aligned
  i64 rows, in;
};

// Adds Batch chunks of a pair of weight rows. All their loads come first, because memory is fast only with many in flight.
template <int Type, int Batch, int Rows>
DEVICE void accumulate(const GemvInput& a, const u8* (&weights)[2], u32 k, u32 stride, float (&sums)[Rows][2]) {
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

// Adds the share of one of so many threads.
template <int Type, int Rows>
DEVICE void add_products(const GemvInput& a, const u8* (&weights)[2], u32 thread, u32 threads, float (&sums)[Rows][2]) {
  constexpr int Batch = Type == BF16 || Type == F16 ? 4 : 2;
  u32 in = a.in, k = 8 * thread, stride = 8 * threads;
#pragma unroll 1
  for (; k + (Batch - 1) * stride < in; k += Batch * stride) accumulate<Type, Batch>(a, weights, k, stride, sums);
#pragma unroll 1
  for (; k < in; k += stride) accumulate<Type, 1>(a, weights, k, stride, sums);
}
