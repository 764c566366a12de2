// What the products on tensor cores have in common: which weights a block takes, and how its results leave.
#pragma once

#include "prelude.cuh"

// What the host reserves for each of their blocks.
constexpr int GemmSharedBytes = 98 * 1024;

struct Matrix {
  const u8* weight;   // [out, in]
  const float* bias;  // [out], or null

  DEVICE float bias_of(i64 column) const { return bias ? bias[column] : 0; }
};

// A block's share of a product. If it is paired, the left half of its Columns are those of a gate, and the right half
// are the same ones of its up, so that neither result goes through global memory.
template <int Columns>
struct Tile {
  Matrix left, right;
  bool paired;
  i64 number, out, row_bytes;  // the number counts tiles along `out`
  int type, rows;
  int begin, end;  // of its terms

  DEVICE u32 width() const { return Columns >> paired; }
  DEVICE i64 column(u32 c) const { return number * width() + (c & (width() - 1)); }

  // Columns past the end repeat the last one, which keeps branches out of the loops.
  DEVICE const u8* weights(u32 c) const { return (c < width() ? left : right).weight + min(column(c), out - 1) * row_bytes; }
};

// Results pass through shared memory, so that a warp stores neighbouring columns. The spare ones avoid bank conflicts.
template <int Rows, int Columns>
struct Results {
  float of[Rows][Columns + 8];

  // Calls store(row, column, sum, up) for the tile's rows from `top` on, after scaling by factor(row) and adding biases.
  template <class Factor, class Store>
  DEVICE void drain(const Tile<Columns>& tile, int top, Factor factor, Store store) const {
    constexpr int Batch = 4;  // A store could change what the next load reads, so some loads come first.
    int width = tile.width(), c = threadIdx.x & (width - 1), step = blockDim.x / width, rows = min(Rows, tile.rows - top);
    i64 column = tile.column(c);
    if (column >= tile.out) return;
    float bias = tile.left.bias_of(column), up_bias = tile.right.bias_of(column);
#pragma unroll 1
    for (int first = threadIdx.x / width; first < rows; first += Batch * step) {
      float sums[Batch], ups[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) {
        int r = min(first + i * step, rows - 1);
        float scale = factor(top + r);
        sums[i] = of[r][c] * scale + bias, ups[i] = of[r][c + Columns - width] * scale + up_bias;
      }
#pragma unroll
      for (int i = 0; i < Batch; i++)
        if (first + i * step < rows) store(top + first + i * step, column, sums[i], ups[i]);
    }
  }
};
