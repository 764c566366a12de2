// A matrix product in full f32, for operands that may be strided, converted or gathered as they are read.
#pragma once

#include "prelude.cuh"

constexpr int TiledThreads = 256, TileSize = 64, TileDepth = 16;

struct __align__(16) TilePair { float left[TileDepth][TileSize + 4], right[TileDepth][TileSize + 4]; };

// Copies read(i, k) for a tile. `along_k` says that neighbouring k, not neighbouring i, are neighbours in memory.
template <class Read>
DEVICE void fill_tile(float (&tile)[TileDepth][TileSize + 4], i64 i0, i64 size, i64 k0, i64 depth, bool along_k, Read read) {
#pragma unroll
  for (int pass = 0; pass < TileSize * TileDepth / TiledThreads; pass++) {
    u32 n = pass * TiledThreads + threadIdx.x;
    u32 i = along_k ? n / TileDepth : n % TileSize, k = along_k ? n % TileDepth : n / TileSize;
    tile[k][i] = i0 + i < size && k0 + k < depth ? read(i0 + i, k0 + k) : 0;
  }
}

struct Extent {
  i64 rows, columns, depth;

  DEVICE i64 tiles_across() const { return (columns + TileSize - 1) / TileSize; }
  DEVICE i64 tiles() const { return (rows + TileSize - 1) / TileSize * tiles_across(); }
  // A grid has tiles() blocks for each product of a batch.
  DEVICE i64 batch() const { return blockIdx.x / tiles(); }
};

// Calls store(row, column, sum over k of left(row, k) * right(column, k)) for the block's tile.
template <class Left, class Right, class Store>
DEVICE void tiled_product(const Extent& e, bool left_along_k, bool right_along_k, Left left, Right right, Store store) {
  TilePair& tiles = shared<TilePair>();
  i64 tile = blockIdx.x % e.tiles(), row0 = tile / e.tiles_across() * TileSize, column0 = tile % e.tiles_across() * TileSize;
  u32 top = threadIdx.x / 16 * 4, start = threadIdx.x % 16 * 4;  // of the thread's 4 x 4 results
  bool needed = row0 + top < e.rows && column0 + start < e.columns;
  float sums[4][4] = {};
  for (i64 k0 = 0; k0 < e.depth; k0 += TileDepth) {
    fill_tile(tiles.left, row0, e.rows, k0, e.depth, left_along_k, left);
    fill_tile(tiles.right, column0, e.columns, k0, e.depth, right_along_k, right);
    __syncthreads();
    if (needed) {
#pragma unroll 8
      for (int k = 0; k < TileDepth; k++) {
        float4 l = *(float4*)&tiles.left[k][top], r = *(float4*)&tiles.right[k][start];
        float column[4] = {l.x, l.y, l.z, l.w};
#pragma unroll
        for (int i = 0; i < 4; i++)
          sums[i][0] += column[i] * r.x, sums[i][1] += column[i] * r.y, sums[i][2] += column[i] * r.z, sums[i][3] += column[i] * r.w;
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 16; i++) {
    i64 row = row0 + top + i / 4, column = column0 + start + i % 4;
    if (row < e.rows && column < e.columns) store(row, column, sums[i / 4][i % 4]);
  }
}
