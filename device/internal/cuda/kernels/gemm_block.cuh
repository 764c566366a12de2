// What a block does in Linear for many rows, whichever form its input has.
#pragma once

#include "gemm.cuh"
#include "product.cuh"

struct GemmArgs {
  Parts x;                  // its values may be Pieces
  i64 slices, slice_terms;  // blockIdx.y takes a slice of `in`, so that a small result still fills the GPU
  float* partial[3];        // of each product, [slices, rows, out], if there are several slices
  i64 gated;                // a tile pairs columns of products[0] with those of products[1]
  i64 first_tile[4];        // of each product along the columns, and then the number of tiles
  Product products[3];      // of one type

  DEVICE float& partial_sum(int which, i64 slice, i64 row, i64 column) const {
    return partial[which][(slice * x.rows + row) * products[which].out + column];
  }
};

// Blocks start roughly in order. Going down a band of so many tiles before going across, those that run together cover
// a square, whose operands stay in the L2 cache.
constexpr u32 BandTiles = 16;

template <class T, class Multiply>
DEVICE void gemm_tile(const GemmArgs& a, Multiply multiply) {
  u32 across = a.first_tile[3], down = (a.x.rows + T::rows - 1) / T::rows;
  u32 band = blockIdx.x / (BandTiles * across) * BandTiles, within = blockIdx.x - band * across, height = min(BandTiles, down - band);
  i64 top = (i64)(band + within % height) * T::rows, number = within / height;
  int which = (number >= a.first_tile[1]) + (number >= a.first_tile[2]);
  const Product &p = a.products[which], &second = a.products[which + a.gated];

  bool whole = a.slices == 1;  // Otherwise the biases wait for `join_slices`.
  Matrix left = {p.weight, whole ? p.bias : nullptr}, right = {second.weight, whole ? second.bias : nullptr};
  int rows = min((i64)T::rows, a.x.rows - top), begin = blockIdx.y * a.slice_terms, end = min(begin + a.slice_terms, a.x.in);
  multiply(
      Tile<T::columns>{left, right, a.gated != 0, number - a.first_tile[which], p.out, p.row_bytes, (int)p.type, rows, begin, end},
      [&](int row) { return top + row; },
      [&](int row, i64 column, float sum, float up) {
        if (whole) return p.store(top + row, column, p.activated(sum) * (a.gated ? up : 1));
        a.partial_sum(which, blockIdx.y, top + row, column) = sum;
        if (a.gated) a.partial_sum(1, blockIdx.y, top + row, column) = up;
      });
}

#define GEMM(name, S, T)                                                               \
  KERNEL(gemm_##name, GemmArgs, T::threads) {                                          \
    gemm_tile<T>(a, [&](const auto&... tile) { multiply_tile<S, T>(a.x, tile...); }); \
  }
