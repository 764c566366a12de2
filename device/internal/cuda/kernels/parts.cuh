// f32 arithmetic on tensor cores, which multiply only 16-bit numbers but do so exactly, and truncate their sums to f32.
//
// An operand is written as a sum of parts, each the rounding of what the earlier ones left. Three bf16 parts keep all
// 24 bits of a float. Two f16 parts keep 22, provided that a power of two first brings the values into f16's range.
#pragma once

#include "numbers.cuh"

// Returns the next part of two floats, packed, and leaves them the rest.
template <int Type>
DEVICE u32 take_part(float& first, float& second) {
  u32 part = Type == BF16 ? pack_bf16(first, second) : pack_f16(first, second);
  first -= Type == BF16 ? low_bf16(part) : f16_to_float(part);
  second -= Type == BF16 ? high_bf16(part) : f16_to_float(part >> 16);
  return part;
}

template <int Type>
DEVICE uint4 take_part(float (&x)[8]) {
  return {take_part<Type>(x[0], x[1]), take_part<Type>(x[2], x[3]), take_part<Type>(x[4], x[5]), take_part<Type>(x[6], x[7])};
}

// The power of two, at most 2^100, that brings the largest of some magnitudes to just under 2^14.
DEVICE float f16_scale(float largest) { return __uint_as_float(min(267 - (__float_as_uint(largest) >> 23), 227u) << 23); }

DEVICE float inverse_of_power(float power) { return __uint_as_float((254u << 23) - __float_as_uint(power)); }

DEVICE float largest_magnitude(float largest, const float (&x)[8]) {
#pragma unroll
  for (int i = 0; i < 8; i++) largest = fmaxf(largest, fabsf(x[i]));
  return largest;
}

DEVICE void scale8(float (&x)[8], float factor) {
#pragma unroll
  for (int i = 0; i < 8; i++) x[i] *= factor;
}

// Multiplies the parts of a fragment of A by those of two neighbouring fragments of B, and adds the results to c0 and
// c1. Products that are no larger than what the parts have lost already are left out.
template <int Type, int PartsA, int PartsB>
DEVICE void multiply_parts(float (&c0)[4], float (&c1)[4], const u32 (&a)[PartsA][4], const u32 (&b)[PartsB][4]) {
#pragma unroll
  for (int j = 0; j < PartsB; j++) {
#pragma unroll
    for (int i = 0; i + j < PartsA; i++) {
      mma<Type == F16>(c0, a[i], b[j][0], b[j][1]);
      mma<Type == F16>(c1, a[i], b[j][2], b[j][3]);
    }
  }
}
