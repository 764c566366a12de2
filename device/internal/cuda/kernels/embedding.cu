// Rows of a weight matrix, widened to f32.
#include "bounds.cuh"
#include "threads.cuh"
#include "weights.cuh"

struct EmbeddingArgs {
  float* dst;  // [rows, width]
  const u8* weight;
  const void* ids;  // [rows], or null for every row in order
  i64 rows, row_bytes, type, id_type;
  i64 row_items;  // a thread takes one float, or eight quantised elements
  Bounds bounds;
};

KERNEL(embedding, EmbeddingArgs, MapThreads) {
  i64 i = item(), row = i / a.row_items, column = i % a.row_items;
  if (row >= a.rows) return;
  i64 id = a.ids ? load_index(a.ids, a.id_type, row) : row;
  bool valid = a.bounds.admit(id);
  const u8* weights = a.weight + id * a.row_bytes;
  if (a.type < Q8_0) {
    a.dst[i] = valid ? load_float(weights, a.type, column) : 0;
    return;
  }
  float w[8] = {};
  if (valid) with_blocks(a.type, [&](auto format) { decode8<decltype(format)::type>(weights, 8 * column, w); });
#pragma unroll
  for (int j = 0; j < 8; j++) a.dst[8 * i + j] = w[j];
}
