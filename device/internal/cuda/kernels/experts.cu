// The indexed product: each choice's row of the input, times the matrix of its expert.
#include "activation.cuh"
#include "experts.cuh"
#include "gemm.cuh"
#include "rounded.cuh"
#include "threads.cuh"
#include "tiled.cuh"

struct Matrix {
  const u8* weight;   // [out, in]
  const float* bias;  // [out], or null

  DEVICE float biased(i64 column, float sum) const { return bias ? sum + bias[column] : sum; }
};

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
  Parts parts;     // the same, for the tensor cores
  i64 in, share;   // so many neighbouring choices have one row of x
  Choices choices;
  const Matrix* matrices;  // [experts]
  i64 out, row_bytes, type;
  // If the matrices are gates, they are joined with the product by `ups` or, if that is null, with what dst holds.
  i64 gated;
  const Matrix* ups;
  Gating gating;

  DEVICE void finish(const Matrix& m, i64 choice, i64 column, float sum) const {
    float *y = dst + choice * out + column, biased = m.biased(column, sum);
    *y = gated ? gating.join(biased, *y) : biased;
  }
};

// For few choices. blockIdx.x is the choice, and a warp takes a pair of weight rows: neighbours, or a gate and its up.
template <class Multiply>
DEVICE void indexed_pair(const IndexedArgs& a, Multiply multiply) {
  i64 choice = blockIdx.x, expert = a.choices.expert(choice), pair = blockIdx.y * GemvWarps + threadIdx.x / 32;
  Matrix first = a.matrices[expert], second = a.ups ? a.ups[expert] : first;
  i64 left = a.ups ? pair : 2 * pair, right = a.ups ? pair : min(left + 1, a.out - 1);
  if (left >= a.out) return;

  const u8* weights[2] = {first.weight + left * a.row_bytes, second.weight + right * a.row_bytes};
  float sums[1][2] = {};
  multiply(choice / a.share * a.in, weights, sums);
  float left_sum = across_lanes(sums[0][0], Plus()), right_sum = across_lanes(sums[0][1], Plus());
  if (threadIdx.x % 32 != 0) return;
  if (a.ups) a.dst[choice * a.out + left] = second.biased(right, right_sum);
  a.finish(first, choice, left, left_sum);
  if (right != left) a.finish(first, choice, right, right_sum);
}

KERNEL(indexed_gemv, IndexedArgs, 32 * GemvWarps) {
  indexed_pair(a, [&](i64 start, auto& weights, auto& sums) {
    GemvInput x = {a.x + start, 1, a.in};
    auto multiply = [&](auto format) { add_products<decltype(format)::type>(x, weights, threadIdx.x % 32, 32, sums); };
    switch (a.type) {
      case F32: multiply(Format<F32>()); break;
      case F16: multiply(Format<F16>()); break;
      case BF16: multiply(Format<BF16>()); break;
      default: with_blocks(a.type, multiply);
    }
  });
}

// Here a.x holds the input as Rounded.
KERNEL(indexed_rounded, IndexedArgs, 32 * GemvWarps) {
  indexed_pair(a, [&](i64 start, auto& weights, auto& sums) {
    RoundedInput x = {(const Rounded*)a.x + start / 8, 1, a.in};
    with_blocks(a.type, [&](auto format) { add_products<decltype(format)::type>(x, weights, threadIdx.x % 32, 32, sums); });
  });
}

// For many choices, on the tensor cores. blockIdx.x is the group.
template <class S>
DEVICE void indexed_gemm(const IndexedArgs& a) {
  static_assert(GroupRows == TileRows);
  Group group = a.choices.groups[blockIdx.x];
  if (group.rows == 0) return;
  const i64* choices = a.choices.order + group.first;
  Matrix m = a.matrices[group.expert];
  multiply_tile<S>(
      a.parts, {m.weight, a.out, a.row_bytes, a.type}, group.rows, 0, (a.in + Depth - 1) / Depth,
      [&](int row) { return (i64)((u32)choices[row] / (u32)a.share); },
      [&](int row, i64 column, float sum) { a.finish(m, choices[row], column, sum); });
}

KERNEL(indexed_bf16, IndexedArgs, GemmThreads) { indexed_gemm<ForBF16>(a); }
KERNEL(indexed_f16, IndexedArgs, GemmThreads) { indexed_gemm<ForF16>(a); }
KERNEL(indexed_blocks, IndexedArgs, GemmThreads) { indexed_gemm<ForBlocks>(a); }
KERNEL(indexed_blocks_fast, IndexedArgs, GemmThreads) { indexed_gemm<FastBlocks>(a); }
KERNEL(indexed_bf16_fast, IndexedArgs, GemmThreads) { indexed_gemm<FastBF16>(a); }
KERNEL(indexed_f16_fast, IndexedArgs, GemmThreads) { indexed_gemm<FastF16>(a); }

// For f32 weights, and for rows that 16-byte loads cannot read. The groups are the batch.
KERNEL(indexed_tiled, IndexedArgs, TiledThreads) {
  static_assert(GroupRows == TileSize);
  Group group = a.choices.groups[Extent{GroupRows, a.out, a.in}.batch()];
  if (group.rows == 0) return;
  const i64* choices = a.choices.order + group.first;
  Matrix m = a.matrices[group.expert];
  tiled_product(
      {group.rows, a.out, a.in}, true, true, [&](i64 row, i64 k) { return a.x[(u32)choices[row] / (u32)a.share * a.in + k]; },
      [&](i64 column, i64 k) { return load_float(m.weight, a.type, column * a.in + k); },
      [&](i64 row, i64 column, float sum) { a.finish(m, choices[row], column, sum); });
}
