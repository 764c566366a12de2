// Reads a row of weights, eight elements at a time, in each format that GGUF stores.
#pragma once

#include "numbers.cuh"

// A position in a row, as two parts that have no bit in common, so that it divides by a power of two part by part. The
// compiler then sees which reads of neighbouring positions are the same, and puts the fixed part in the instruction.
struct Position {
  u32 varying, fixed = 0;

  DEVICE Position operator/(int n) const { return {varying / n, fixed / n}; }
  DEVICE Position operator%(int n) const { return {varying % n, fixed % n}; }
  DEVICE Position operator*(int n) const { return {varying * n, fixed * n}; }
  DEVICE Position plus(Position at) const { return {varying + at.varying, fixed + at.fixed}; }
  DEVICE operator u32() const { return varying + fixed; }
};

DEVICE const u8* operator+(const u8* p, Position at) { return p + at.varying + at.fixed; }

// Eight small unsigned integers, a byte each.
struct Bytes8 { u32 x, y; };

// Most block sizes leave the data aligned to two bytes only.
DEVICE Bytes8 load_unaligned(const u8* p) {
  const u16* h = (const u16*)p;
  return {h[0] | (u32)h[1] << 16, h[2] | (u32)h[3] << 16};
}

// Reads the eight bytes at block + start + at from three aligned words, which neighbouring positions share. `at` is a
// multiple of four, and `start` is one or a multiple of four. In the second case a ninth byte must exist.
DEVICE Bytes8 load_skewed(const u8* block, int start, Position at) {
  u32 skew = (u64)block % 4, selector = 0x3210 + 0x1111 * (skew + start % 4);
  const u32* words = (const u32*)(block - skew + at) + start / 4;
  return {permute(words[0], words[1], selector), permute(words[1], words[2], selector)};
}

DEVICE Bytes8 load_words(const u8* p) { return {((const u32*)p)[0], ((const u32*)p)[1]}; }

DEVICE Bytes8 load_aligned(const u8* p) {
  uint2 words = *(const uint2*)p;
  return {words.x, words.y};
}

DEVICE float load_f16(const u8* p) { return f16_to_float(*(const u16*)p); }

// Moves the field that starts at one bit of each byte to another, and clears the rest. A rotation goes either way.
DEVICE Bytes8 field(Bytes8 q, int from, u32 mask, int to = 0) {
  auto move = [&](u32 word) { return __funnelshift_r(word, word, from - to) & (mask << to) * 0x01010101; };
  return {move(q.x), move(q.y)};
}

DEVICE Bytes8 join(Bytes8 low, Bytes8 high) { return {low.x | high.x, low.y | high.y}; }

// Makes each of eight bits the fifth of a byte of its own.
DEVICE Bytes8 spread(u32 bits) { return {(bits & 15) * 0x2040810 & 0x10101010, (bits & 0xf0) * 0x204081 & 0x10101010}; }

// Elements j to j+7 of 32 nibbles, given their bytes. The first 16 elements are the low nibbles.
DEVICE Bytes8 nibbles(Bytes8 q, Position j) { return field(q, j % 32 / 16 * 4, 15); }

// Looks up the low or the high nibbles of four bytes, and adds 128. Both cost little more than one. The table has the
// magnitudes of sixteen levels, of which the first or the last eight are negative. They are below 128, so `permute`
// gives zero for a nibble of the other eight.
template <bool NegativeFirst>
DEVICE u32 look_up(u32 q, bool high, uint4 table) {
  auto four = [&](int shift) {
    u32 first = permute(table.x, table.y, q >> shift), last = permute(table.z, table.w, q >> shift ^ 0x8888);
    return 0x80808080 + (NegativeFirst ? last - first : first - last);
  };
  return permute(four(0), four(16), high ? 0x7531 : 0x6420);
}

// These are variables because ptxas would make a constant anew before each use.
inline __device__ uint4 nonlinear_levels = {0x4153687f, 0x0a162331, 0x26190d01, 0x71594535};
inline __device__ uint4 fp4_levels = {0x03020100, 0x0c080604, 0x03020100, 0x0c080604};  // doubled

DEVICE Bytes8 nonlinear(Bytes8 q, bool high) {
  return {look_up<true>(q.x, high, nonlinear_levels), look_up<true>(q.y, high, nonlinear_levels)};
}

DEVICE Bytes8 fp4(Bytes8 q, bool high) { return {look_up<false>(q.x, high, fp4_levels), look_up<false>(q.y, high, fp4_levels)}; }

// 256 pairs of bits are two halves, each of four runs of 32, which share 32 bytes from the low bits up. These say where
// the bytes of elements j to j+7 are, and pick the pairs from them.
DEVICE Position pairs_at(Position j) { return (j / 128 * 32).plus(j % 32); }
DEVICE Bytes8 bit_pairs(Bytes8 q, Position j, int to = 0) { return field(q, j % 128 / 32 * 2, 3, to); }

// Eight weights, each scale * (q - zero) + offset. The default offset changes nothing, not even the sign of a zero.
struct Levels {
  Bytes8 q;
  int zero;
  float scale, offset = -0.0f;
};

DEVICE void widen(const Levels& l, float (&w)[8]) {
#pragma unroll
  for (int i = 0; i < 8; i++) {
    // A byte in the mantissa of 2^23 is a float already, and conversion instructions are slow.
    float biased = __uint_as_float(permute(i < 4 ? l.q.x : l.q.y, 0x4b000000, 0x7540 + i % 4));
    w[i] = l.scale * (biased - (8388608 + l.zero)) + l.offset;
  }
}

// Q4_K and Q5_K start with two f16 factors, then a 6-bit scale and minimum for each run of 32 elements.
DEVICE Levels run_levels(const u8* block, Position run, Bytes8 q) {
  uint4 header = *(const uint4*)block;
  // The last four runs have their low bits in a word of their own, and the top two above those of the first four.
  // Two neighbouring runs are worked out together.
  bool last = run / 4;
  u32 pair = run % 4 / 2 ? 0x7632 : 0x5410;
  u32 first = permute(header.y, header.z, pair), low = permute(header.w, header.w >> 4, pair);
  u32 four = (first >> 2 * last & (last ? 0x30303030 : 0x3f3f3f3f)) | (low & (last ? 0x0f0f0f0f : 0));
  u32 scale = permute(four, 0, 0x4440 + run % 2), minimum = permute(four, 0, 0x4442 + run % 2);
  return {q, 0, f16_to_float(header.x) * scale, -(f16_to_float(header.x >> 16) * minimum)};
}

// Reads elements k to k+7 of a row of blocks, where k is a multiple of 8.
template <int Type>
DEVICE Levels levels_at(const u8* row, Position k) {
  if constexpr (Type == Q8_0) {
    const u8* block = row + k / 32 * 34;  // scale, 32 signed bytes
    Bytes8 q = load_unaligned(block + 2 + k % 32);
    return {{q.x ^ 0x80808080, q.y ^ 0x80808080}, 128, load_f16(block)};
  } else if constexpr (Type == Q4_0) {
    const u8* block = row + k / 32 * 18;  // scale, nibbles
    return {nibbles(load_unaligned(block + 2 + k % 16), k), 8, load_f16(block)};
  } else if constexpr (Type == Q4_1) {
    const u8* block = row + k / 32 * 20;  // scale, minimum, nibbles
    return {nibbles(load_words(block + 4 + k % 16), k), 0, load_f16(block), load_f16(block + 2)};
  } else if constexpr (Type == Q5_0) {
    const u8* block = row + k / 32 * 22;  // scale, fifth bits, nibbles
    return {join(nibbles(load_unaligned(block + 6 + k % 16), k), spread(*(block + 2 + k % 32 / 8))), 16, load_f16(block)};
  } else if constexpr (Type == Q5_1) {
    const u8* block = row + k / 32 * 24;  // scale, minimum, fifth bits, nibbles
    Bytes8 low = nibbles(load_words(block + 8 + k % 16), k);
    return {join(low, spread(*(block + 4 + k % 32 / 8))), 0, load_f16(block), load_f16(block + 2)};
  } else if constexpr (Type == IQ4_NL) {
    const u8* block = row + k / 32 * 18;  // scale, nibbles
    return {nonlinear(load_unaligned(block + 2 + k % 16), k % 32 / 16), 128, load_f16(block)};
  } else if constexpr (Type == MXFP4) {
    const u8* block = row + k / 32 * 17;  // exponent, nibbles
    u32 exponent = block[0];
    float scale = __uint_as_float(exponent < 2 ? 1 << 21 << exponent : (exponent - 1) << 23);
    return {fp4(load_skewed(block, 1, k % 16), k % 32 / 16), 128, scale};
  } else if constexpr (Type == IQ4_XS) {
    const u8* block = row + k / 256 * 136;  // factor, the top two and the low four bits of 8 scales, nibbles
    Position run = k % 256 / 32;
    Bytes8 header = load_aligned(block), q = load_aligned(block + 8 + run * 16 + k % 16);
    int scale = (header.y >> run * 4 & 15) | (header.x >> 16 >> run * 2 & 3) << 4;
    return {nonlinear(q, k % 32 / 16), 128, f16_to_float(header.x) * (scale - 32)};
  } else if constexpr (Type == Q2_K) {
    const u8* block = row + k / 256 * 84;  // a 4-bit scale and minimum for each 16 elements, pairs of bits, two factors
    u32 both = *(block + k % 256 / 16), factors = *(const u32*)(block + 80);
    Bytes8 q = bit_pairs(load_words(block + 16 + pairs_at(k % 256)), k);
    return {q, 0, f16_to_float(factors) * (both & 15), -(f16_to_float(factors >> 16) * (both >> 4))};
  } else if constexpr (Type == Q3_K) {
    const u8* block = row + k / 256 * 110;  // top bits, pairs of bits, the low four and the top two bits of 16 scales, factor
    Position group = k % 256 / 16;
    int scale = (*(block + 96 + group % 8) >> group / 8 * 4 & 15) | (*(block + 104 + group % 4) >> group / 4 * 2 & 3) << 4;
    Bytes8 top = field(load_skewed(block, 0, k % 32), group / 2, 1, 2);
    return {join(bit_pairs(load_skewed(block, 32, pairs_at(k % 256)), k), top), 4, load_f16(block + 108) * (scale - 32)};
  } else if constexpr (Type == Q4_K) {
    const u8* block = row + k / 256 * 144;  // header, 32 bytes of nibbles for each two runs
    Position run = k % 256 / 32;
    return run_levels(block, run, field(load_aligned(block + 16 + run / 2 * 32 + k % 32), run % 2 * 4, 15));
  } else if constexpr (Type == Q5_K) {
    const u8* block = row + k / 256 * 176;  // header, 32 bytes with a fifth bit for each run, nibbles
    Position run = k % 256 / 32;
    Bytes8 low = field(load_aligned(block + 48 + run / 2 * 32 + k % 32), run % 2 * 4, 15);
    return run_levels(block, run, join(low, field(load_aligned(block + 16 + k % 32), run, 1, 4)));
  } else {
    static_assert(Type == Q6_K);
    const u8* block = row + k / 256 * 210;  // nibbles, top two bits, 16 signed scales, factor
    Position half = k % 256 / 128, run = k % 128 / 32;
    Bytes8 low = field(load_skewed(block, 0, (half * 64).plus(k % 64)), run / 2 * 4, 15);
    Bytes8 top = bit_pairs(load_skewed(block, 128, pairs_at(k % 256)), k, 4);
    return {join(low, top), 32, load_f16(block + 208) * (signed char)*(block + 192 + k % 256 / 16)};
  }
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
  } else {
    widen(levels_at<Type>(row, {k}), w);
  }
}

DEVICE constexpr u32 bytes_in_256(int type) {
  switch (type) {
    case Q8_0: return 272;
    case Q6_K: return 210;
    case Q5_1: return 192;
    case Q5_0: case Q5_K: return 176;
    case Q4_1: return 160;
    case Q4_0: case Q4_K: case IQ4_NL: return 144;
    case IQ4_XS: case MXFP4: return 136;
    case Q3_K: return 110;
    default: return 84;
  }
}

DEVICE constexpr bool has_offset(int type) { return type == Q4_1 || type == Q5_1 || type == Q2_K || type == Q4_K || type == Q5_K; }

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
  switch (type) {
    EACH_BLOCK_TYPE(CALL_WITH)
    default: __builtin_unreachable();
  }
#undef CALL_WITH
}
