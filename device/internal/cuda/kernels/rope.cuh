// Rotary position embeddings.
#pragma once

#include "prelude.cuh"

struct RopeArgs {
  float* dst;
  const float* x;          // [..., tokens, heads, dim]
  const float *cos, *sin;  // [tokens, pairs]
  i64 count, tokens, heads, dim, pairs, interleaved;

  // Returns element i of the result, which is element d of a head of the given token.
  DEVICE float rotated(i64 i, i64 token, int d) const {
    if (d >= 2 * pairs) return x[i];
    bool second = interleaved ? d % 2 : d >= pairs;
    int pair = interleaved ? d / 2 : d - second * (int)pairs, distance = interleaved ? 1 : pairs;
    i64 angle = token * pairs + pair;
    return x[i] * cos[angle] + (second ? x[i - distance] : -x[i + distance]) * sin[angle];
  }
};
