// A tile of a matrix product, on the tensor cores, in 16-bit floats.
#pragma once

#include "parts.cuh"
#include "tile.cuh"
#include "weights.cuh"

// How the operands are cut into parts. Float weights are one part as they are, and get f32's precision. Blocks are
// decoded and cut in two, as is their input, for an error of 2^-16: far below that of the quantisation.
template <int PartType, int InputParts, int WeightParts, bool Blocks = false>
struct Scheme {
  static constexpr int type = PartType, x_parts = InputParts, w_parts = WeightParts;
  static constexpr bool blocks = Blocks, exact = InputParts > 1;
};
using ForBF16 = Scheme<BF16, 3, 1>;
using ForF16 = Scheme<F16, 2, 1>;
using ForBlocks = Scheme<BF16, 2, 2, true>;
// A fast product keeps only the first part of each operand.
using FastBF16 = Scheme<BF16, 1, 1>;
using FastF16 = Scheme<F16, 1, 1>;

// Tensor cores round their sums towards zero, an error that grows with the depth. So an exact product moves them to
// sums of its own, which round to nearest, after so many steps.
constexpr int StepsOnTensorCores = 4;

// The input, cut into parts.
struct Parts {
  u16* values;     // [parts, rows, in]
  float* factors;  // [rows]: what restores each row's scale, for f16
  i64 rows, in;
};

// A block computes Rows x Columns results, Depth terms a step, and each of its warps WarpRows x WarpColumns of them.
template <int Rows, int Columns, int Depth, int WarpRows, int WarpColumns>
struct Shape {
  static constexpr int rows = Rows, columns = Columns, depth = Depth, warp_rows = WarpRows, warp_columns = WarpColumns;
  static constexpr int threads = 32 * (Rows / WarpRows) * (Columns / WarpColumns);
};
// The larger a tile, the less it reads for each result. The fewer its rows, the more of each weight row it asks for at once.
using LargeShape = Shape<128, 256, 32, 64, 64>;
using SquareShape = Shape<128, 128, 64, 64, 32>;
using ShortShape = Shape<64, 128, 64, 32, 64>;
using ThinShape = Shape<32, 64, 128, 32, 16>;
using ExactShape = Shape<64, 128, 32, 32, 32>;  // It leaves registers for the parts and for a second set of sums.

// Rows of Depth elements. The chunks of a row are permuted so that ldmatrix reads eight rows from different banks.
template <int Rows, int Depth>
struct Panel {
  uint4 chunks[Rows][Depth / 8];

  // `below` is a multiple of eight rows, which does not change the permutation and so goes into the instruction.
  DEVICE uint4& at(u32 row, u32 below, u32 chunk) { return (chunks + row)[below][chunk ^ (Depth == 32 ? row / 2 % 4 : row % 8)]; }
};

template <class S, class T>
struct Stage {
  Panel<T::rows, T::depth> x[S::x_parts];
  Panel<T::columns, T::depth> w[S::w_parts];
};

template <class S, class T>
union GemmMemory {
  static constexpr int Stages = GemmSharedBytes / sizeof(Stage<S, T>);
  static constexpr int ResultRows = T::rows < 64 ? T::rows : 64;
  Stage<S, T> stages[Stages];
  Results<ResultRows, T::columns> results;
};

// A thread's share of filling the stages: one chunk of some rows of each operand.
template <class S, class T>
struct Filler {
  static constexpr int Chunks = T::depth / 8, Stride = T::threads / Chunks, XRows = T::rows / Stride, WRows = T::columns / Stride;
  const Parts& parts;
  const Tile<T::columns>& tile;
  u32 top = threadIdx.x / Chunks, chunk = threadIdx.x % Chunks;
  const u16* x[XRows];
  const u8* w[WRows];

  template <class Source>
  DEVICE Filler(const Parts& parts, const Tile<T::columns>& tile, Source source) : parts(parts), tile(tile) {
#pragma unroll
    for (int i = 0; i < XRows; i++) x[i] = kept(parts.values + source(min((int)top + i * Stride, tile.rows - 1)) * parts.in);
#pragma unroll
    for (int i = 0; i < WRows; i++) w[i] = kept(tile.weights(top + i * Stride));
  }

  // Starts to fill a stage with a step's terms, and with zeros past the edges.
  DEVICE void fill(Stage<S, T>& stage, int step) const {
    u32 k = tile.begin + step * T::depth + 8 * chunk;
    bool within = k < tile.end;
#pragma unroll
    for (int i = 0; i < XRows * S::x_parts; i++) {
      int part = i / XRows, below = i % XRows * Stride;
      const u16* from = x[i % XRows] + part * parts.rows * parts.in + k;
      copy_async(&stage.x[part].at(top, below, chunk), from, within && top + below < tile.rows);
    }
    if constexpr (!S::blocks) {
#pragma unroll
      for (int i = 0; i < WRows; i++) copy_async(&stage.w[0].at(top, i * Stride, chunk), (const u16*)w[i] + k, within);
    } else if (within) {
      decode(stage, k);
    }
    commit_copies();
  }

  // Blocks cannot be copied as they are, so those of the next 256 terms are asked for eight steps ahead.
  DEVICE void decode(Stage<S, T>& stage, u32 k) const {
    u32 bytes = tile.row_bytes, ahead = (k + 256) * ((float)bytes / parts.in);
    float values[WRows][8];
    with_blocks(tile.type, [&](auto format) {
#pragma unroll
      for (int i = 0; i < WRows; i++) decode8<decltype(format)::type>(w[i], k, values[i]);
    });
#pragma unroll
    for (int i = 0; i < WRows; i++) {
      if (chunk == 0 && ahead < bytes) prefetch(w[i] + ahead);
#pragma unroll
      for (auto& part : stage.w) part.at(top, i * Stride, chunk) = take_part<S::type>(values[i]);
    }
  }
};

// Sixteen terms of a warp's operands.
template <class S, class T>
struct Fragments {
  static constexpr int M = T::warp_rows / 16, N = T::warp_columns / 8;
  u32 x[M][S::x_parts][4], w[N / 2][S::w_parts][4];

  DEVICE void load(Stage<S, T>& stage, u32 top, u32 left, u32 chunk) {
    u32 lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < M * S::x_parts; i++)
      load_matrices(x[i % M][i / M], &stage.x[i / M].at(top + lane % 16, i % M * 16, chunk + lane / 16));
#pragma unroll
    for (int i = 0; i < N / 2 * S::w_parts; i++) {
      int n = i % (N / 2), part = i / (N / 2);
      load_matrices(w[n][part], &stage.w[part].at(left + lane / 16 * 8 + lane % 8, 16 * n, chunk + lane / 8 % 2));
    }
  }

  DEVICE void multiply(float (&sums)[M * N][4]) const {
#pragma unroll
    for (int i = 0; i < M * N; i += 2) multiply_parts<S::type>(sums[i], sums[i + 1], x[i / N], w[i % N / 2]);
  }
};

// Calls store(row, column, sum, up) for each result of a tile, whose row r is row source(r) of x.
template <class S, class T, class Source, class Store>
DEVICE void multiply_tile(const Parts& x, const Tile<T::columns>& tile, Source source, Store store) {
  using Memory = GemmMemory<S, T>;
  constexpr int Stages = Memory::Stages, M = Fragments<S, T>::M, N = Fragments<S, T>::N, Across = T::columns / T::warp_columns;
  auto& memory = reserved_shared<Memory>();
  u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32, top = warp / Across * T::warp_rows, left = warp % Across * T::warp_columns;
  // Only tiles of 64 rows are often half empty, as an expert's are. The others are better off without the branch.
  bool needed = T::rows != 64 || (top < tile.rows && tile.column(left) < tile.out);

  Filler<S, T> filler(x, tile, source);
#pragma unroll 1
  for (int step = 0; step < Stages - 1; step++) filler.fill(memory.stages[step], step);

  // The tensor cores work on one set of fragments while the other loads, even across the barrier.
  Fragments<S, T> fragments[2] = {};
  float sums[M * N][4] = {}, settled[M * N][4] = {};
#pragma unroll 1
  for (u32 step = 0; tile.begin + step * T::depth < tile.end; step++) {
    wait_copies<Stages - 2>();
    __syncthreads();  // this step's stage is full, and every warp has left the previous one
#pragma unroll
    for (int i = 0; i < T::depth / 16; i++) {
      if (needed) fragments[i % 2].load(memory.stages[step % Stages], top, left, 2 * i), fragments[1 - i % 2].multiply(sums);
      if (i == 0) filler.fill(memory.stages[(step + Stages - 1) % Stages], step + Stages - 1);
    }
    if (S::exact && step % StepsOnTensorCores == StepsOnTensorCores - 1) {
#pragma unroll
      for (int i = 0; i < 4 * M * N; i++) settled[i / 4][i % 4] += sums[i / 4][i % 4], sums[i / 4][i % 4] = 0;
    }
  }
  if (needed) fragments[1].multiply(sums);
  wait_copies<0>();  // the last ones write zeros where the results will be

#pragma unroll 1
  for (int first = 0; first < tile.rows; first += Memory::ResultRows) {
    __syncthreads();
    if (top - first < Memory::ResultRows) {
#pragma unroll
      for (int i = 0; i < 2 * M * N; i++) {
        auto total = [&](int j) { return S::exact ? settled[i / 2][j] + sums[i / 2][j] : sums[i / 2][j]; };
        float* corner = &memory.results.of[top - first + lane / 4][left + lane % 4 * 2];
        int below = i / 2 / N * 16 + i % 2 * 8, right = i / 2 % N * 8;
        *(float2*)(corner + below * (T::columns + 8) + right) = {total(i % 2 * 2), total(i % 2 * 2 + 1)};
      }
    }
    __syncthreads();
    memory.results.drain(tile, first, [&](int r) { return S::type == F16 ? x.factors[source(r)] : 1; }, store);
  }
}
