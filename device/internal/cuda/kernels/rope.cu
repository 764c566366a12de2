// Rotary position embeddings.
#include "threads.cuh"

struct RopeArgs {
  float* dst;
  const float* x;          // [..., tokens, heads, dim]
  const float *cos, *sin;  // [tokens, pairs]
  i64 count, tokens, heads, dim, pairs, interleaved;
};

KERNEL(rope, RopeArgs, MapThreads) {
  i64 i = item();
  if (i >= a.count) return;
  int d = i % a.dim, pairs = a.pairs;
  float x = a.x[i];
  if (d < 2 * pairs) {
    bool second = a.interleaved ? d % 2 : d >= pairs;
    int pair = a.interleaved ? d / 2 : d - second * pairs, distance = a.interleaved ? 1 : pairs;
    i64 angle = i / (a.heads * a.dim) % a.tokens * pairs + pair;
    x = x * a.cos[angle] + (second ? a.x[i - distance] : -a.x[i + distance]) * a.sin[angle];
  }
  a.dst[i] = x;
}
