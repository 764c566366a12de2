// The products of a pair of quantised weight rows with input that is rounded to eight bits. Turning each weight into a
// float takes more instructions than a GPU can issue while it reads that weight; here four are multiplied by one.
#pragma once

#include "gemv.cuh"
#include "threads.cuh"

// Eight inputs, each scale * its signed byte. Four neighbours have one scale.
struct __align__(16) Rounded {
  Bytes8 q;
  float scale;
  int sum;  // of the bytes
};

// Four neighbouring lanes round a run of 32 inputs together.
DEVICE Rounded round_chunk(const float* chunk) {
  float x[8], largest = 0;
  load8(chunk, x);
  auto larger = [](float u, float v) { return u > v || u != u ? u : v; };  // NaN reaches the scale.
#pragma unroll
  for (int i = 0; i < 8; i++) largest = larger(largest, fabsf(x[i]));
  float scale = across_lanes<4>(largest, larger) / 127;
  u32 words[2] = {};
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    int q = fminf(fmaxf(rintf(x[i] / scale), -127), 127);
    words[i / 4] |= (u32)(q & 255) << i % 4 * 8, sum += q;
  }
  return {{words[0], words[1]}, scale, sum};
}

struct RoundedInput {
  const Rounded* x;  // [rows, in / 8]
  i64 rows, in;
};

// A thread takes the chunks of eight weights that share bytes or a scale: some pairs that lie `far` apart, each of two
// chunks that lie `near` apart and have one scale.
struct Share { u32 near, far = 0, pairs = 1; };

DEVICE constexpr Share share_of(int type) {
  switch (type) {
    case Q8_0: return {8};
    case Q4_0: case Q4_1: return {16};
    case Q2_K: case Q4_K: case Q5_K: return {8, 32, 2};
    case Q3_K: return {8, 32, 4};
    case Q6_K: return {8, 64, 2};
    default: return {8, 16, 2};
  }
}

// Multiplies the bits of k, from the given one on, by a power of two.
DEVICE constexpr u32 spread_from(u32 k, u32 bit, u32 factor) { return (k & (bit - 1)) | (k & -bit) * factor; }

// Adds the share of one of so many threads, which are whole warps. The pointers move and k does not, so that all that
// follows from a position within its block is worked out once.
template <int Type, int Rows>
DEVICE void add_products(const RoundedInput& a, const u8* (&weights)[2], u32 thread, u32 threads, float (&sums)[Rows][2]) {
  constexpr Share share = share_of(Type);
  constexpr u32 WarpWeights = 32 * 16 * share.pairs, WarpBytes = WarpWeights / 256 * bytes_in_256(Type);
  const u32 k = spread_from(spread_from(8 * thread, share.near, 2), share.far, share.pairs);
  const Rounded* x[Rows];
#pragma unroll
  for (int row = 0; row < Rows; row++) x[row] = a.x + (min((i64)row, a.rows - 1) * a.in + k) / 8;
  const u32 turns = (max((u32)a.in, k) - k + WarpWeights - 1) / WarpWeights;
#pragma unroll 1
  for (u32 turn = 0; turn < turns; turn += threads / 32) {
#pragma unroll
    for (int i = 0; i < 2 * share.pairs; i++) {
      u32 side = i % 2, far = i / 2 * share.far;
      const u8* blocks = weights[side] + (u64)turn * WarpBytes;
      Levels first = levels_at<Type>(blocks, {k, far}), second = levels_at<Type>(blocks, {k, far + share.near});
#pragma unroll
      for (int row = 0; row < Rows; row++) {
        const Rounded* chunks = x[row] + (u64)turn * (WarpWeights / 8);
        Rounded u = chunks[far / 8], v = chunks[(far + share.near) / 8];
        int total = u.sum + v.sum, dot = -first.zero * total;
        dot = dot_bytes(first.q.y, u.q.y, dot_bytes(first.q.x, u.q.x, dot));
        dot = dot_bytes(second.q.y, v.q.y, dot_bytes(second.q.x, v.q.x, dot));
        sums[row][side] += first.scale * u.scale * dot;
        if (has_offset(Type)) sums[row][side] += first.offset * (u.scale * total);
      }
    }
  }
}
