// Reads a row of weights, eight elements at a time, in each format that GGUF stores.
#pragma once

#include "numbers.cuh"

// Eight small unsigned integers, a byte each.
struct Bytes8 { u32 x, y; };

// Most block sizes leave the data aligned to two bytes only.
DEVICE Bytes8 load_unaligned(const u8* p) {
  const u16* h = (const u16*)p;
  return {h[0] | (u32)h[1] << 16, h[2] | (u32)h[3] << 16};
}

DEVICE Bytes8 load_aligned(const u8* p) {
  uint2 words = *(const uint2*)p;
  return {words.x, words.y};
}

DEVICE float load_f16(const u8* p) { return f16_to_float(*(const u16*)p); }

// The bits that mask selects, from each byte shifted right.
DEVICE Bytes8 field(Bytes8 q, int shift, u32 mask) {
  return {q.x >> shift & mask * 0x01010101, q.y >> shift & mask * 0x01010101};
}

// Puts each byte of high above the nibble in low.
DEVICE Bytes8 join(Bytes8 low, Bytes8 high) { return {low.x | high.x << 4, low.y | high.y << 4}; }

// Moves each of eight bits to a byte of its own.
DEVICE Bytes8 spread(u32 bits) { return {(bits & 15) * 0x204081 & 0x01010101, (bits >> 4) * 0x204081 & 0x01010101}; }

// Elements j to j+7 of 32 nibbles. The first 16 elements are the low nibbles.
DEVICE Bytes8 nibbles(const u8* p, u32 j) { return field(load_unaligned(p + j % 16), j / 16 * 4, 15); }

// Looks up four nibbles in IQ4_NL's table of levels, to which 128 has been added.
DEVICE u32 nonlinear_levels(u32 q) {
  u32 pairs = q | q >> 4, selector = ((pairs & 0xff) | (pairs >> 8 & 0xff00)) & 0x7777;
  u32 upper = (q >> 3 & 0x01010101) * 0xff;
  return (__byte_perm(0x3f2d1801, 0x766a5d4f, selector) & ~upper) | (__byte_perm(0xa6998d81, 0xf1d9c5b5, selector) & upper);
}

// w = scale * (q - zero) + offset. The default offset changes nothing, not even the sign of a zero.
DEVICE void widen(Bytes8 q, float zero, float scale, float (&w)[8], float offset = -0.0f) {
#pragma unroll
  for (int i = 0; i < 8; i++) {
    // A byte in the mantissa of 2^23 is a float already, and conversion instructions are slow.
    float biased = __uint_as_float(__byte_perm(i < 4 ? q.x : q.y, 0x4b000000, 0x7540 + i % 4));
    w[i] = scale * (biased - (8388608 + zero)) + offset;
  }
}

// Q4_K and Q5_K start with two f16 factors, then a 6-bit scale and minimum for each run of 32 elements.
DEVICE void widen_run(const u8* block, u32 run, Bytes8 q, float (&w)[8]) {
  uint4 header = *(const uint4*)block;
  u32 shift = run % 4 * 8, scales = header.y >> shift, minima = header.z >> shift, rest = header.w >> shift;
  u32 scale = run < 4 ? scales & 63 : (rest & 15) | (scales >> 2 & 48);
  u32 minimum = run < 4 ? minima & 63 : (rest >> 4 & 15) | (minima >> 2 & 48);
  widen(q, 0, f16_to_float(header.x) * scale, w, -(f16_to_float(header.x >> 16) * minimum));
}

// Decodes elements k to k+7 of a row, where k is a multiple of 8. A row of floats is aligned to 16 bytes.
template <int Type>
DEVICE void decode8(const u8* row, u32 k, float (&w)[8]) {
  if constexpr (Type == F32) {
    load8((const float*)row + k, w);
  } else if constexpr (Type == BF16 || Type == F16) {
    uint4 v = load_once((const u16*)row + k);
    u32 pairs[4] = {v.x, v.y, v.z, v.w};
#pragma unroll
    for (int i = 0; i < 4; i++) {
      w[2 * i] = Type == BF16 ? low_bf16(pairs[i]) : f16_to_float(pairs[i]);
      w[2 * i + 1] = Type == BF16 ? high_bf16(pairs[i]) : f16_to_float(pairs[i] >> 16);
    }
  } else if constexpr (Type == Q8_0) {
    const u8* block = row + k / 32 * 34;  // scale, 32 signed bytes
    Bytes8 q = load_unaligned(block + 2 + k % 32);
    widen({q.x ^ 0x80808080, q.y ^ 0x80808080}, 128, load_f16(block), w);
  } else if constexpr (Type == Q4_0) {
    const u8* block = row + k / 32 * 18;  // scale, nibbles
    widen(nibbles(block + 2, k % 32), 8, load_f16(block), w);
  } else if constexpr (Type == Q4_1) {
    const u8* block = row + k / 32 * 20;  // scale, minimum, nibbles
    widen(nibbles(block + 4, k % 32), 0, load_f16(block), w, load_f16(block + 2));
  } else if constexpr (Type == Q5_0) {
    const u8* block = row + k / 32 * 22;  // scale, fifth bits, nibbles
    widen(join(nibbles(block + 6, k % 32), spread(block[2 + k % 32 / 8])), 16, load_f16(block), w);
  } else if constexpr (Type == Q5_1) {
    const u8* block = row + k / 32 * 24;  // scale, minimum, fifth bits, nibbles
    widen(join(nibbles(block + 8, k % 32), spread(block[4 + k % 32 / 8])), 0, load_f16(block), w, load_f16(block + 2));
  } else if constexpr (Type == IQ4_NL) {
    const u8* block = row + k / 32 * 18;  // scale, nibbles
    Bytes8 q = nibbles(block + 2, k % 32);
    widen({nonlinear_levels(q.x), nonlinear_levels(q.y)}, 128, load_f16(block), w);
  } else if constexpr (Type == Q4_K) {
    const u8* block = row + k / 256 * 144;  // header, 32 bytes of nibbles for each two runs
    u32 run = k % 256 / 32;
    widen_run(block, run, field(load_aligned(block + 16 + run / 2 * 32 + k % 32), run % 2 * 4, 15), w);
  } else if constexpr (Type == Q5_K) {
    const u8* block = row + k / 256 * 176;  // header, 32 bytes with a fifth bit for each run, nibbles
    u32 run = k % 256 / 32;
    Bytes8 low = field(load_aligned(block + 48 + run / 2 * 32 + k % 32), run % 2 * 4, 15);
    widen_run(block, run, join(low, field(load_aligned(block + 16 + k % 32), run, 1)), w);
  } else {
    static_assert(Type == Q6_K);
    const u8* block = row + k / 256 * 210;  // nibbles, top two bits, 16 signed scales, factor
    u32 half = k % 256 / 128, run = k % 128 / 32;
    Bytes8 low = field(load_unaligned(block + half * 64 + k % 64), run / 2 * 4, 15);
    Bytes8 high = field(load_unaligned(block + 128 + half * 32 + k % 32), run * 2, 3);
    widen(join(low, high), 32, load_f16(block + 208) * (signed char)block[192 + k % 256 / 16], w);
  }
}

template <int Type>
struct Format { static constexpr int type = Type; };

// Calls f(Format<type>()) for a quantised type.
template <class F>
DEVICE void with_blocks(int type, F f) {
  switch (type) {
    case Q8_0: return f(Format<Q8_0>());
    case Q4_0: return f(Format<Q4_0>());
    case Q4_1: return f(Format<Q4_1>());
    case Q5_0: return f(Format<Q5_0>());
    case Q5_1: return f(Format<Q5_1>());
    case Q4_K: return f(Format<Q4_K>());
    case Q5_K: return f(Format<Q5_K>());
    case Q6_K: return f(Format<Q6_K>());
    case IQ4_NL: return f(Format<IQ4_NL>());
  }
}
