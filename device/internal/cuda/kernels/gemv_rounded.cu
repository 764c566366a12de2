// The same as gemv.cu for quantised weights at fast precision, and the rounding of its input.
#include "gemv_block.cuh"

struct RoundArgs {
  Rounded* dst;
  const float* x;  // aligned
  i64 chunks;      // a multiple of four
};

KERNEL(round_input, RoundArgs, MapThreads) {
  float x[8], largest = 0;
  load8(a.x + 8 * min(item(), a.chunks - 1), x);
  auto larger = [](float u, float v) { return u > v || u != u ? u : v; };  // NaN reaches the scale.
#pragma unroll
  for (int i = 0; i < 8; i++) largest = larger(largest, fabsf(x[i]));
  float scale = across_lanes<4>(largest, larger) / 127;
  u32 words[2] = {};
  int sum = 0;
#pragma unroll
  for (int i = 0; i < 8; i++) {
    int q = fminf(fmaxf(rintf(x[i] / scale), -127), 127);
    words[i / 4] |= (u32)(q & 255) << i % 4 * 8, sum += q;
  }
  if (item() < a.chunks) a.dst[item()] = {{words[0], words[1]}, scale, sum};
}

#define GEMV(name, Type)                                                               \
  KERNEL(rounded1_##name, GemvArgs<RoundedInput>, 32 * GemvWarps) { gemv<Type, 1>(a); } \
  KERNEL(rounded4_##name, GemvArgs<RoundedInput>, 32 * GemvWarps) { gemv<Type, 4>(a); }

EACH_BLOCK_TYPE(GEMV)
