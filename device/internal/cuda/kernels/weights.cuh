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

// MXFP4's blocks have an odd size. Six of the bytes are still aligned pairs.
DEVICE Bytes8 load_anywhere(const u8* p) {
  u32 odd = (u64)p & 1;
  const u16* h = (const u16*)(p + odd);
  u32 a = h[0] | (u32)h[1] << 16, b = h[2] | (u32)p[odd ? 0 : 6] << 16 | (u32)p[7] << 24;
  return {__byte_perm(a, b, odd ? 0x2106 : 0x3210), __byte_perm(a, b, odd ? 0x7543 : 0x7654)};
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

// Puts each byte of high above the bits in low.
DEVICE Bytes8 join(Bytes8 low, Bytes8 high, int bits = 4) { return {low.x | high.x << bits, low.y | high.y << bits}; }

// Moves each of eight bits to a byte of its own.
DEVICE Bytes8 spread(u32 bits) { return {(bits & 15) * 0x204081 & 0x01010101, (bits >> 4) * 0x204081 & 0x01010101}; }

// Elements j to j+7 of 32 nibbles. The first 16 elements are the low nibbles.
DEVICE Bytes8 nibbles(const u8* p, u32 j) { return field(load_unaligned(p + j % 16), j / 16 * 4, 15); }

// Looks up four nibbles in a table of sixteen bytes.
DEVICE u32 look_up(u32 q, uint4 table) {
  u32 pairs = q | q >> 4, selector = ((pairs & 0xff) | (pairs >> 8 & 0xff00)) & 0x7777;
  u32 upper = (q >> 3 & 0x01010101) * 0xff;
  return (__byte_perm(table.x, table.y, selector) & ~upper) | (__byte_perm(table.z, table.w, selector) & upper);
}

// The levels of IQ4_NL and IQ4_XS, plus 128.
DEVICE Bytes8 nonlinear_levels(Bytes8 q) {
  uint4 table = {0x3f2d1801, 0x766a5d4f, 0xa6998d81, 0xf1d9c5b5};
  return {look_up(q.x, table), look_up(q.y, table)};
}

// Twice the values of four-bit floats, plus 16.
DEVICE Bytes8 fp4_levels(Bytes8 q) {
  uint4 table = {0x13121110, 0x1c181614, 0x0d0e0f10, 0x04080a0c};
  return {look_up(q.x, table), look_up(q.y, table)};
}

// Elements j to j+7 of 256 pairs of bits. Each half is four runs of 32, which share 32 bytes from the low bits up.
DEVICE Bytes8 bit_pairs(const u8* p, u32 j) { return field(load_unaligned(p + j / 128 * 32 + j % 32), j % 128 / 32 * 2, 3); }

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
    widen(nonlinear_levels(nibbles(block + 2, k % 32)), 128, load_f16(block), w);
  } else if constexpr (Type == MXFP4) {
    const u8* block = row + k / 32 * 17;  // exponent, nibbles
    u32 exponent = block[0];
    float scale = __uint_as_float(exponent < 2 ? 1 << 21 << exponent : (exponent - 1) << 23);
    widen(fp4_levels(field(load_anywhere(block + 1 + k % 16), k % 32 / 16 * 4, 15)), 16, scale, w);
  } else if constexpr (Type == IQ4_XS) {
    const u8* block = row + k / 256 * 136;  // factor, the top two and the low four bits of 8 scales, nibbles
    u32 run = k % 256 / 32;
    Bytes8 header = load_aligned(block), q = field(load_aligned(block + 8 + run * 16 + k % 16), k % 32 / 16 * 4, 15);
    int scale = (header.y >> 4 * run & 15) | (header.x >> (16 + 2 * run) & 3) << 4;
    widen(nonlinear_levels(q), 128, f16_to_float(header.x) * (scale - 32), w);
  } else if constexpr (Type == Q2_K) {
    const u8* block = row + k / 256 * 84;  // a 4-bit scale and minimum for each 16 elements, pairs of bits, two factors
    u32 both = block[k % 256 / 16], factors = *(const u32*)(block + 80);
    widen(bit_pairs(block + 16, k % 256), 0, f16_to_float(factors) * (both & 15), w, -(f16_to_float(factors >> 16) * (both >> 4)));
  } else if constexpr (Type == Q3_K) {
    const u8* block = row + k / 256 * 110;  // top bits, pairs of bits, the low four and the top two bits of 16 scales, factor
    u32 group = k % 256 / 16;
    int scale = (block[96 + group % 8] >> group / 8 * 4 & 15) | (block[104 + group % 4] >> group / 4 * 2 & 3) << 4;
    Bytes8 top = field(load_unaligned(block + k % 32), group / 2, 1);
    widen(join(bit_pairs(block + 32, k % 256), top, 2), 4, load_f16(block + 108) * (scale - 32), w);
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
    widen(join(low, bit_pairs(block + 128, k % 256)), 32, load_f16(block + 208) * (signed char)block[192 + k % 256 / 16], w);
  }
}

// Expands M(name, Type) for every quantised type.
#define EACH_BLOCK_TYPE(M)                                                       \
  M(q8_0, Q8_0) M(q4_0, Q4_0) M(q4_1, Q4_1) M(q5_0, Q5_0) M(q5_1, Q5_1)          \
  M(q2_k, Q2_K) M(q3_k, Q3_K) M(q4_k, Q4_K) M(q5_k, Q5_K) M(q6_k, Q6_K)          \
  M(iq4_nl, IQ4_NL) M(iq4_xs, IQ4_XS) M(mxfp4, MXFP4)

template <int Type>
struct Format { static constexpr int type = Type; };

// Calls f(Format<type>()) for a quantised type.
template <class F>
DEVICE void with_blocks(int type, F f) {
#define CALL_WITH(name, Type) case Type: return f(Format<Type>());
  switch (type) { EACH_BLOCK_TYPE(CALL_WITH) }
#undef CALL_WITH
}
