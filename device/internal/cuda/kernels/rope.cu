// Rotary position embeddings, where no store follows them.
#include "rope.cuh"
#include "threads.cuh"

KERNEL(rope, RopeArgs, MapThreads) {
  i64 i = item();
  if (i < a.count) a.dst[i] = a.rotated(i, i / (a.heads * a.dim) % a.tokens, i % a.dim);
}
