// The same as gemv.cu for quantised weights at fast precision, and the rounding of its input.
#include "gemv_block.cuh"

struct RoundArgs {
  Rounded* dst;
  const float* x;  // aligned
  i64 chunks;      // a multiple of four
};

KERNEL(round_input, RoundArgs, MapThreads) {
  Rounded r = round_chunk(a.x + 8 * min(item(), a.chunks - 1));
  if (item() < a.chunks) a.dst[item()] = r;
}

#define GEMV(name, Type)                                                               \
  KERNEL(rounded1_##name, GemvArgs<RoundedInput>, 32 * GemvWarps) { gemv<Type, 1>(a); } \
  KERNEL(rounded4_##name, GemvArgs<RoundedInput>, 32 * GemvWarps) { gemv<Type, 4>(a); }

EACH_BLOCK_TYPE(GEMV)
