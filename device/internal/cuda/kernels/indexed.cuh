// The indexed product: each choice's row of the input, times the matrix of its expert.
#pragma once

#include "activation.cuh"
#include "experts.cuh"
#include "gemm.cuh"

// As backend.Gating.
struct Gating {
  i64 activation;
  double slope, limit, shift;

  DEVICE float join(float gate, float up) const {
    float most = limit;  // Comparisons let NaN through, which fminf would not.
    gate = gate > most ? most : gate;
    up = up > most ? most : up < -most ? -most : up;
    return activate(activation, (float)slope * gate) / (float)slope * (up + (float)shift);
  }
};

struct IndexedArgs {
  float* dst;      // [choices, out]
  const float* x;  // [choices / share, in], aligned
  Parts parts;     // the same, for the tensor cores; its values may be Pieces
  i64 in, share;   // so many neighbouring choices have one row of x
  Choices choices;
  const Matrix* matrices;  // [experts]
  i64 out, row_bytes, type;
  // If the matrices are gates, they are joined with the product by `ups` or, if that is null, with what dst holds.
  i64 gated;
  const Matrix* ups;
  Gating gating;

  // `sum` and `up` have their biases.
  DEVICE void finish(i64 choice, i64 column, float sum, float up = 0) const {
    float* y = dst + choice * out + column;
    *y = gated ? gating.join(sum, ups ? up : *y) : sum;
  }
};
