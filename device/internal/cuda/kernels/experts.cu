// The indexed product without tensor cores.
#include "indexed.cuh"
#include "rounded.cuh"
#include "tiled.cuh"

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
  left_sum += first.bias_of(left), right_sum += second.bias_of(right);
  a.finish(choice, left, left_sum, right_sum);
  if (right != left) a.finish(choice, right, right_sum);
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
      [&](i64 row, i64 column, float sum) { a.finish(choices[row], column, sum + m.bias_of(column)); });
}
