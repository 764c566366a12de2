// The indexed product for many choices, on the tensor cores.
#include "gemm_rounded.cuh"
#include "indexed.cuh"

// blockIdx.x is the group, so that the blocks that read the same weights run together.
template <class T, class Multiply>
DEVICE void indexed_tile(const IndexedArgs& a, Multiply multiply) {
  static_assert(T::rows == GroupRows);
  Group group = a.choices.groups[blockIdx.x];
  if (group.rows == 0) return;
  const i64* choices = a.choices.order + group.first;
  Matrix left = a.matrices[group.expert], right = a.ups ? a.ups[group.expert] : left;
  multiply(
      Tile<T::columns>{left, right, a.ups != nullptr, blockIdx.y, a.out, a.row_bytes, (int)a.type, (int)group.rows, 0, (int)a.in},
      [&](int row) { return (i64)((u32)choices[row] / (u32)a.share); },
      [&](int row, i64 column, float sum, float up) { a.finish(choices[row], column, sum, up); });
}

#define INDEXED(name, S, T)                                                                   \
  KERNEL(gemm_indexed_##name, IndexedArgs, T::threads) {                                      \
    indexed_tile<T>(a, [&](const auto&... tile) { multiply_tile<S, T>(a.parts, tile...); }); \
  }

INDEXED(bf16, ForBF16, ExactShape)
INDEXED(f16, ForF16, ExactShape)
INDEXED(blocks, ForBlocks, ExactShape)
INDEXED(short_bf16, FastBF16, ShortShape)
INDEXED(short_f16, FastF16, ShortShape)

KERNEL(gemm_indexed_rounded, IndexedArgs, RoundedShape::threads) {
  indexed_tile<RoundedShape>(a, [&](const auto&... tile) { multiply_rounded(a.parts, tile...); });
}
