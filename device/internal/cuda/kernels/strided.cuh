// Walking several strided operands of one shape together.
#pragma once

#include "numbers.cuh"

constexpr int MaxRank = 8, MaxOperands = 3;

template <int Operands>
struct Offsets { i64 of[Operands]; };

// The host merges neighbouring dimensions wherever it can, so contiguous operands have rank 1 and need no division.
struct Walk {
  i64 count, rank;
  struct {
    i64 size, strides[MaxOperands];
  } dims[MaxRank];  // the innermost first

  // The offsets of item i, in elements.
  template <int Operands>
  DEVICE Offsets<Operands> at(u64 i) const {
    Offsets<Operands> offsets = {};
#pragma unroll 1
    for (int d = 0; d < (int)rank; d++) {
      u64 outer = d + 1 < (int)rank ? i / dims[d].size : 0;
#pragma unroll
      for (int j = 0; j < Operands; j++) offsets.of[j] += (i64)(i - outer * dims[d].size) * dims[d].strides[j];
      i = outer;
    }
    return offsets;
  }
};

// An array whose type is known at run time. Every thread takes the same branch, which costs little next to memory.
struct Operand {
  void* data;
  i64 type, size;  // of an element

  DEVICE u64 bits(i64 i) const {
    if (size == 4) return ((u32*)data)[i];
    if (size == 2) return ((u16*)data)[i];
    return size == 1 ? ((u8*)data)[i] : ((u64*)data)[i];
  }

  DEVICE void set_bits(i64 i, u64 bits) const {
    if (size == 4) ((u32*)data)[i] = bits;
    else if (size == 2) ((u16*)data)[i] = bits;
    else if (size == 1) ((u8*)data)[i] = bits;
    else ((u64*)data)[i] = bits;
  }

  // Arithmetic is done in float for F32, F16 and BF16, and in i64 for the integers and Bool.
  DEVICE void load(i64 i, float& x) const { x = load_float(data, type, i); }
  DEVICE void load(i64 i, i64& x) const {
    int spare = type >= I8 ? 64 - 8 * size : 0;
    x = (i64)(bits(i) << spare) >> spare;
  }
  DEVICE void store(i64 i, float x) const { store_float(data, type, i, x); }
  DEVICE void store(i64 i, i64 x) const { set_bits(i, type == Bool ? x != 0 : x); }
};
