// Element types, and the conversions between them.
#pragma once

#include "prelude.cuh"

// The values are those of package dtype.
enum DType {
  Bool = 1, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64,
  Q8_0 = 32, Q4_0, Q4_1, Q5_0, Q5_1, Q4_K, Q5_K, Q6_K, IQ4_NL, Q2_K, Q3_K, IQ4_XS, MXFP4,
};

DEVICE float infinity() { return __uint_as_float(0x7f800000); }

DEVICE float low_bf16(u32 pair) { return __uint_as_float(pair << 16); }
DEVICE float high_bf16(u32 pair) { return __uint_as_float(pair & 0xffff0000); }

// Element i of an array of F32, BF16 or F16.
DEVICE float load_float(const void* p, int type, i64 i) {
  if (type == F32) return ((const float*)p)[i];
  u16 bits = ((const u16*)p)[i];
  return type == BF16 ? low_bf16(bits) : f16_to_float(bits);
}

DEVICE void store_float(void* p, int type, i64 i, float x) {
  if (type == F32)
    ((float*)p)[i] = x;
  else
    ((u16*)p)[i] = type == BF16 ? pack_bf16(x, 0) : pack_f16(x, 0);
}

// Eight floats, aligned to 16 bytes.
DEVICE void load8(const float* p, float (&x)[8]) {
  float4 first = ((const float4*)p)[0], second = ((const float4*)p)[1];
  x[0] = first.x, x[1] = first.y, x[2] = first.z, x[3] = first.w;
  x[4] = second.x, x[5] = second.y, x[6] = second.z, x[7] = second.w;
}
