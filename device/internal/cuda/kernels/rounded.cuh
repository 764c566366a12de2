// The products of a pair of quantised weight rows with input that is rounded to eight bits. Turning each weight into a
// float takes more instructions than a GPU can issue while it reads that weight; here four are multiplied by one.
#pragma once

#include "gemv.cuh"

// Eight inputs, each scale * its signed byte. Four neighbours have one scale.
struct __align__(16) Rounded {
  Bytes8 q;
  float scale;
  int sum;  // of the bytes
};

struct RoundedInput {
  const Rounded* x;  // [rows, in / 8]
  i64 rows, in;
};

// A thread takes the chunks of eight weights that share bytes or a scale: those whose positions differ by near, by far,
// or by both. The near ones, if there are any, have one scale.
struct Share { u32 near, far, bytes_in_256; };

DEVICE constexpr Share share_of(int type) {
  switch (type) {
    case Q8_0: return {8, 0, 272};
    case Q4_0: return {16, 0, 144};
    case IQ4_NL: return {8, 16, 144};
    case Q4_1: return {16, 0, 160};
    case Q5_0: return {8, 16, 176};
    case Q5_1: return {8, 16, 192};
    case MXFP4: return {8, 16, 136};
    case IQ4_XS: return {8, 16, 136};
    case Q2_K: return {8, 32, 84};
    case Q3_K: return {8, 32, 110};
    case Q4_K: return {8, 32, 144};
    case Q5_K: return {8, 32, 176};
    default: return {8, 64, 210};
  }
}

DEVICE constexpr bool has_offset(int type) { return type == Q4_1 || type == Q5_1 || type == Q2_K || type == Q4_K || type == Q5_K; }

// Moves the bits of k, from the given one on, up by one.
DEVICE constexpr u32 skip_bit(u32 k, u32 bit) { return bit ? (k & (bit - 1)) | (k & -bit) << 1 : k; }

// Adds the share of one of so many threads. The pointers move and k does not, so that all that follows from a
// position within its block is worked out once.
template <int Type, int Rows>
DEVICE void add_products(const RoundedInput& a, const u8* (&weights)[2], u32 thread, u32 threads, float (&sums)[Rows][2]) {
  constexpr Share share = share_of(Type);
  const u32 k = skip_bit(skip_bit(8 * thread, share.near), share.far), stride = threads * (share.far ? 32 : 16);
  const u8* rows[2] = {weights[0], weights[1]};
  const Rounded* x[Rows];
#pragma unroll
  for (int row = 0; row < Rows; row++) x[row] = a.x + (min((i64)row, a.rows - 1) * a.in + k) / 8;
#pragma unroll 1
  for (int left = a.in - k; left > 0; left -= stride) {
#pragma unroll
    for (int i = 0; i < (share.far ? 4 : 2); i++) {
      u32 side = i % 2, far = i / 2 * share.far;
      Levels first = levels_at<Type>(rows[side], {k, far}), second = levels_at<Type>(rows[side], {k, far + share.near});
#pragma unroll
      for (int row = 0; row < Rows; row++) {
        Rounded u = x[row][far / 8], v = x[row][(far + share.near) / 8];
        int total = u.sum + v.sum, dot = -first.zero * total;
        dot = dot_bytes(first.q.y, u.q.y, dot_bytes(first.q.x, u.q.x, dot));
        dot = dot_bytes(second.q.y, v.q.y, dot_bytes(second.q.x, v.q.x, dot));
        sums[row][side] += first.scale * u.scale * dot;
        if (has_offset(Type)) sums[row][side] += first.offset * (u.scale * total);
      }
    }
    rows[0] += stride / 256 * share.bytes_in_256, rows[1] += stride / 256 * share.bytes_in_256;
#pragma unroll
    for (int row = 0; row < Rows; row++) x[row] += stride / 8;
  }
}
