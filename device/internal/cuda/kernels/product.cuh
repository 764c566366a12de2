// What the kernels of Linear have in common.
#pragma once

#include "activation.cuh"

// One projection: dst = activation(x * weight^T + bias) * factor.
struct Product {
  float* dst;           // [rows, out]
  const u8* weight;     // [out, in]
  const float* bias;    // [out], or null
  const float* factor;  // [rows, out], which may be dst, or null
  i64 out, row_bytes, type, activation;

  DEVICE float activated(float sum) const { return activation == Identity ? sum : activate(activation, sum); }
  DEVICE float activated(i64 column, float sum) const { return activated(bias ? sum + bias[column] : sum); }

  DEVICE void store(i64 row, i64 column, float y) const {
    i64 i = row * out + column;
    dst[i] = y * (factor ? factor[i] : 1);
  }

  DEVICE void finish(i64 row, i64 column, float sum) const { store(row, column, activated(column, sum)); }
};
