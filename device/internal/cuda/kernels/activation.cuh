// The activations that fused primitives apply to their results.
#pragma once

#include "prelude.cuh"

// The values are those of backend.Activation.
enum Activation { Identity, ReLU, SiLU, GELU, GELUTanh };

// Not inlined: it is long, and most calls are skipped.
inline __device__ __noinline__ float activate(int activation, float x) {
  switch (activation) {
    case ReLU: return x < 0 ? 0 : x;
    case SiLU: return x / (1 + expf(-x));
    case GELU: return 0.5f * x * (1 + erff(x * 0.70710678f));
    case GELUTanh: return 0.5f * x * (1 + tanhf(0.79788456f * (x + 0.044715f * x * x * x)));
    default: return x;
  }
}
