// Matrix products without the tensor cores, in full f32 or in integers.
#include "product.cuh"
#include "strided.cuh"
#include "threads.cuh"
#include "tiled.cuh"

struct TiledLinearArgs {
  const float* x;
  Extent extent;
  Product product;
};

// Linear for f32 weights, and for rows that 16-byte loads cannot read.
KERNEL(tiled_linear, TiledLinearArgs, TiledThreads) {
  const Product& p = a.product;
  i64 in = a.extent.depth;
  tiled_product(
      a.extent, true, true, [&](i64 row, i64 k) { return a.x[row * in + k]; },
      [&](i64 column, i64 k) { return load_float(p.weight, p.type, column * in + k); },
      [&](i64 row, i64 column, float sum) { p.finish(row, column, sum); });
}

struct MatMulArgs {
  void* dst;  // [batch, rows, columns]
  const void *left, *right;
  Extent extent;
  i64 row_step, left_step, right_step, column_step;  // the middle two are along the depth
  Walk batch;                                        // over left and right
};

KERNEL(matmul_f32, MatMulArgs, TiledThreads) {
  const Extent& e = a.extent;
  auto at = a.batch.at<2>(e.batch());
  const float *left = (const float*)a.left + at.of[0], *right = (const float*)a.right + at.of[1];
  float* dst = (float*)a.dst + e.batch() * e.rows * e.columns;
  tiled_product(
      e, a.left_step == 1, a.right_step == 1, [&](i64 row, i64 k) { return left[row * a.row_step + k * a.left_step]; },
      [&](i64 column, i64 k) { return right[k * a.right_step + column * a.column_step]; },
      [&](i64 row, i64 column, float sum) { dst[row * e.columns + column] = sum; });
}

KERNEL(matmul_i64, MatMulArgs, MapThreads) {
  const Extent& e = a.extent;
  i64 i = item(), batch = i / e.columns / e.rows;
  if (batch >= a.batch.count) return;
  auto at = a.batch.at<2>(batch);
  const u64* left = (const u64*)a.left + at.of[0] + i / e.columns % e.rows * a.row_step;
  const u64* right = (const u64*)a.right + at.of[1] + i % e.columns * a.column_step;
  u64 sum = 0;
  for (i64 k = 0; k < e.depth; k++) sum += left[k * a.left_step] * right[k * a.right_step];
  ((u64*)a.dst)[i] = sum;
}
