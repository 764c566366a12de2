// A tile of a matrix product, on the tensor cores.
#pragma once

#include "parts.cuh"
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
using FastBlocks = Scheme<BF16, 1, 1, true>;

// Tensor cores round their sums towards zero, an error that grows with the depth. So an exact product moves them to
// sums of its own, which round to nearest, after so many steps.
constexpr int StepsOnTensorCores = 4;

// The input, cut into parts.
struct Parts {
  u16* values;     // [parts, rows, in]
  float* factors;  // [rows]: what restores each row's scale
  i64 rows, in;
};

struct Weights {
  const u8* weight;  // [out, in]
  i64 out, row_bytes, type;
};

// A block of four warps computes TileRows x TileColumns results, a quarter each, Depth terms a step.
constexpr int GemmThreads = 128, TileRows = 64, TileColumns = 128, Depth = 32;

// Rows of Depth elements. The chunks of a row are permuted so that ldmatrix reads eight rows from different banks.
template <int Rows>
struct Panel {
  uint4 chunks[Rows][Depth / 8];
  DEVICE uint4& at(u32 row, u32 chunk) { return chunks[row][chunk ^ (row / 2 % 4)]; }
};

template <class S>
struct Stage {
  Panel<TileRows> x[S::x_parts];
  Panel<TileColumns> w[S::w_parts];
};

template <class S>
union GemmMemory {
  static constexpr int Stages = 48 * 1024 / sizeof(Stage<S>);
  Stage<S> stages[Stages];
  float results[TileRows][TileColumns + 8];
};

// Starts to fill a stage with the terms from k0 on, and with zeros past the edges. The thread copies from the input's
// rows `sources`, of which -1 is past the edge.
template <class S>
DEVICE void fill(const Parts& x, const Weights& p, const i64 (&sources)[TileRows / 32], Stage<S>& stage, u32 k0) {
  u32 chunk = threadIdx.x % 4, k = k0 + 8 * chunk;
#pragma unroll
  for (int i = 0; i < TileRows / 32 * S::x_parts; i++) {
    u32 part = i % S::x_parts, r = i / S::x_parts * 32 + threadIdx.x / 4;
    i64 row = sources[i / S::x_parts];
    bool valid = row >= 0 && k < x.in;
    copy_async(&stage.x[part].at(r, chunk), x.values + (valid ? (part * x.rows + row) * x.in + k : 0), valid);
  }
  // Rows past the end repeat the last one. Without a branch between them, the loads of all are in flight together.
  auto weight_row = [&](u32 r) { return p.weight + min((i64)blockIdx.y * TileColumns + r, p.out - 1) * p.row_bytes; };
  constexpr int Each = TileColumns / 32;
  u32 top = threadIdx.x / 4;
  if constexpr (!S::blocks) {
#pragma unroll
    for (int i = 0; i < Each; i++)
      copy_async(&stage.w[0].at(top + 32 * i, chunk), weight_row(top + 32 * i) + (k < x.in ? 2 * k : 0), k < x.in);
  } else {
    // Blocks cannot be copied as they are, so those of the next 256 terms are asked for eight steps ahead.
    u32 bytes = p.row_bytes, ahead = (k0 + 256) * ((float)bytes / x.in);
    if (ahead < bytes) prefetch(weight_row(threadIdx.x) + ahead);
    float w[Each][8];
    with_blocks(p.type, [&](auto format) {
#pragma unroll
      for (int i = 0; i < Each; i++) decode8<decltype(format)::type>(weight_row(top + 32 * i), k, w[i]);
    });
#pragma unroll
    for (int i = 0; i < Each * S::w_parts; i++) stage.w[i / Each].at(top + i % Each * 32, chunk) = take_part<S::type>(w[i % Each]);
  }
}

// Adds a stage's terms to the warp's 32 x 64 results, which are 2 x 8 fragments.
template <class S>
DEVICE void accumulate(Stage<S>& stage, u32 top, u32 left, float (&sums)[2][8][4]) {
  u32 lane = threadIdx.x % 32;
#pragma unroll
  for (int chunk = 0; chunk < Depth / 8; chunk += 2) {
    u32 x[2][S::x_parts][4], w[S::w_parts][4];
#pragma unroll
    for (int i = 0; i < 2 * S::x_parts; i++)
      load_matrices(x[i % 2][i / 2], &stage.x[i / 2].at(top + i % 2 * 16 + lane % 16, chunk + lane / 16));
#pragma unroll
    for (int n = 0; n < 8; n += 2) {
#pragma unroll
      for (int part = 0; part < S::w_parts; part++)
        load_matrices(w[part], &stage.w[part].at(left + 8 * n + lane / 16 * 8 + lane % 8, chunk + lane / 8 % 2));
      multiply_parts<S::type>(sums[0][n], sums[0][n + 1], x[0], w);
      multiply_parts<S::type>(sums[1][n], sums[1][n + 1], x[1], w);
    }
  }
}

// Calls store(row, column, sum) for some steps of the columns that blockIdx.y names. Row r of the tile, for r below
// `rows`, is row source(r) of x.
template <class S, class Source, class Store>
DEVICE void multiply_tile(const Parts& x, const Weights& p, int rows, int first_step, int steps, Source source, Store store) {
  auto& memory = shared<GemmMemory<S>>();
  constexpr int Stages = GemmMemory<S>::Stages;
  u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32, top = warp / 2 * 32, left = warp % 2 * 64;
  i64 first_column = (i64)blockIdx.y * TileColumns, sources[TileRows / 32];
  bool needed = top < rows && first_column + left < p.out;
#pragma unroll
  for (int i = 0; i < TileRows / 32; i++) {
    int r = 32 * i + threadIdx.x / 4;
    sources[i] = r < rows ? source(r) : -1;
  }

  float sums[2][8][4] = {}, settled[2][8][4] = {};
#pragma unroll 1
  for (int step = 1 - Stages; step < steps; step++) {
    wait_copies<Stages - 2>();
    __syncthreads();  // this step's stage is full, and every warp has left the previous one
    int ahead = step + Stages - 1;
    if (ahead < steps) fill(x, p, sources, memory.stages[ahead % Stages], (first_step + ahead) * Depth);
    commit_copies();
    if (step >= 0 && needed) accumulate(memory.stages[step % Stages], top, left, sums);
    if (S::exact && (step % StepsOnTensorCores == StepsOnTensorCores - 1 || step == steps - 1)) {
#pragma unroll
      for (int i = 0; i < 64; i++) settled[i / 32][i / 4 % 8][i % 4] += sums[i / 32][i / 4 % 8][i % 4], sums[i / 32][i / 4 % 8][i % 4] = 0;
    }
  }
  auto& totals = S::exact ? settled : sums;

  // The results pass through shared memory, so that a warp stores neighbouring columns.
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 32; i++) {
    int m = i / 16, n = i / 2 % 8, lower = i % 2;
    *(float2*)&memory.results[top + 16 * m + 8 * lower + lane / 4][left + 8 * n + lane % 4 * 2] = {
        totals[m][n][2 * lower], totals[m][n][2 * lower + 1]};
  }
  __syncthreads();
  i64 column = first_column + threadIdx.x;
  if (column >= p.out) return;
#pragma unroll 2
  for (int r = 0; r < rows; r++) store(r, column, memory.results[r][threadIdx.x] * x.factors[source(r)]);
}
