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

  DEVICE float activated(i64 column, float sum) const {
    if (bias) sum += bias[column];
    return activation == Identity ? sum : activate(activation, sum);
  }

  DEVICE void finish(i64 row, i64 column, float sum) const {
    i64 i = row * out + column;
    dst[i] = activated(column, sum) * (factor ? factor[i] : 1);
  }
};
