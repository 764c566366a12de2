// Linear for many rows, on the tensor cores.
#include "parts.cuh"
#include "product.cuh"
#include "threads.cuh"
#include "weights.cuh"

// How the operands are cut into parts. Float weights are one part as they are, and get f32's precision. Blocks are
// decoded and cut in two, as is their input, for an error of 2^-16: far below that of the quantisation.
template <int PartType, int InputParts, int WeightParts>
struct Scheme { static constexpr int type = PartType, x_parts = InputParts, w_parts = WeightParts; };
using ForBF16 = Scheme<BF16, 3, 1>;
using ForF16 = Scheme<F16, 2, 1>;
using ForBlocks = Scheme<BF16, 2, 2>;
// A fast product keeps only the first part of its input.
using FastBF16 = Scheme<BF16, 1, 1>;
using FastF16 = Scheme<F16, 1, 1>;

// The input, cut into parts.
struct Parts {
  u16* values;     // [parts, rows, in]
  float* factors;  // [rows]: what restores each row's scale
  i64 rows, in;
};

struct SplitArgs {
  Parts dst;
  const float* x;
};

// A block takes a row.
template <class S>
DEVICE void split(const SplitArgs& a) {
  const Parts& dst = a.dst;
  const float* row = a.x + blockIdx.x * dst.in;
  float x[8], scale = 1;
  if constexpr (S::type == F16) {
    float largest = 0;
    for (i64 k = 8 * threadIdx.x; k < dst.in; k += 8 * blockDim.x) load8(row + k, x), largest = largest_magnitude(largest, x);
    scale = f16_scale(across_block(largest, Larger()));
  }
  if (threadIdx.x == 0) dst.factors[blockIdx.x] = inverse_of_power(scale);
  for (i64 k = 8 * threadIdx.x; k < dst.in; k += 8 * blockDim.x) {
    load8(row + k, x);
    scale8(x, scale);
#pragma unroll
    for (int part = 0; part < S::x_parts; part++)
      *(uint4*)(dst.values + (part * dst.rows + blockIdx.x) * dst.in + k) = take_part<S::type>(x);
  }
}

// The first two of three parts serve for blocks too.
KERNEL(split_bf16, SplitArgs, 256) { split<ForBF16>(a); }
KERNEL(split_f16, SplitArgs, 256) { split<ForF16>(a); }
KERNEL(split_bf16_fast, SplitArgs, 256) { split<FastBF16>(a); }
KERNEL(split_f16_fast, SplitArgs, 256) { split<FastF16>(a); }

struct GemmArgs {
  Parts x;
  float* partial;           // [slices, rows, out], if there are several slices
  i64 slices, slice_steps;  // blockIdx.z takes a slice of `in`, so that a small result still fills the GPU
  Product product;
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

// Starts to fill a stage with the terms from k0 on, and with zeros past the edges.
template <class S>
DEVICE void fill(const GemmArgs& a, Stage<S>& stage, u32 k0) {
  const Product& p = a.product;
  u32 chunk = threadIdx.x % 4, k = k0 + 8 * chunk;
#pragma unroll
  for (int i = 0; i < TileRows / 32 * S::x_parts; i++) {
    u32 part = i % S::x_parts, r = i / S::x_parts * 32 + threadIdx.x / 4;
    i64 row = (i64)blockIdx.x * TileRows + r;
    bool valid = row < a.x.rows && k < a.x.in;
    copy_async(&stage.x[part].at(r, chunk), a.x.values + (valid ? (part * a.x.rows + row) * a.x.in + k : 0), valid);
  }
  auto each_weight_row = [&](auto f) {
#pragma unroll
    for (int i = 0; i < TileColumns / 32; i++) {
      u32 r = 32 * i + threadIdx.x / 4;
      i64 column = (i64)blockIdx.y * TileColumns + r;
      f(r, p.weight + column * p.row_bytes, column < p.out && k < a.x.in);
    }
  };
  if constexpr (S::w_parts == 1) {
    each_weight_row([&](u32 r, const u8* row, bool valid) { copy_async(&stage.w[0].at(r, chunk), valid ? row + 2 * k : p.weight, valid); });
  } else {
    with_blocks(p.type, [&](auto format) {
      each_weight_row([&](u32 r, const u8* row, bool valid) {
        float w[8] = {};
        if (valid) decode8<decltype(format)::type>(row, k, w);
        stage.w[0].at(r, chunk) = take_part<S::type>(w);
        stage.w[1].at(r, chunk) = take_part<S::type>(w);
      });
    });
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

template <class S>
DEVICE void gemm(const GemmArgs& a) {
  auto& memory = shared<GemmMemory<S>>();
  constexpr int Stages = GemmMemory<S>::Stages;
  const Product& p = a.product;
  u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32, top = warp / 2 * 32, left = warp % 2 * 64;
  i64 first_row = (i64)blockIdx.x * TileRows, first_column = (i64)blockIdx.y * TileColumns;
  bool needed = first_row + top < a.x.rows && first_column + left < p.out;
  int first_step = blockIdx.z * a.slice_steps, steps = min(a.slice_steps, (a.x.in + Depth - 1) / Depth - first_step);

  float sums[2][8][4] = {};
#pragma unroll 1
  for (int step = 1 - Stages; step < steps; step++) {
    wait_copies<Stages - 2>();
    __syncthreads();  // this step's stage is full, and every warp has left the previous one
    int ahead = step + Stages - 1;
    if (ahead < steps) fill(a, memory.stages[ahead % Stages], (first_step + ahead) * Depth);
    commit_copies();
    if (step >= 0 && needed) accumulate(memory.stages[step % Stages], top, left, sums);
  }

  // The results pass through shared memory, so that a warp stores neighbouring columns.
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 32; i++) {
    int m = i / 16, n = i / 2 % 8, lower = i % 2;
    *(float2*)&memory.results[top + 16 * m + 8 * lower + lane / 4][left + 8 * n + lane % 4 * 2] = {
        sums[m][n][2 * lower], sums[m][n][2 * lower + 1]};
  }
  __syncthreads();
  i64 column = first_column + threadIdx.x;
  if (column >= p.out) return;
  int rows = min((i64)TileRows, a.x.rows - first_row);
#pragma unroll 2
  for (int r = 0; r < rows; r++) {
    float sum = memory.results[r][threadIdx.x] * a.x.factors[first_row + r];
    if (a.slices == 1)
      p.finish(first_row + r, column, sum);
    else
      a.partial[(blockIdx.z * a.x.rows + first_row + r) * p.out + column] = sum;
  }
}

KERNEL(gemm_bf16, GemmArgs, GemmThreads) { gemm<ForBF16>(a); }
KERNEL(gemm_f16, GemmArgs, GemmThreads) { gemm<ForF16>(a); }
KERNEL(gemm_blocks, GemmArgs, GemmThreads) { gemm<ForBlocks>(a); }
KERNEL(gemm_bf16_fast, GemmArgs, GemmThreads) { gemm<FastBF16>(a); }
KERNEL(gemm_f16_fast, GemmArgs, GemmThreads) { gemm<FastF16>(a); }

KERNEL(join_slices, GemmArgs, MapThreads) {
  i64 i = item(), out = a.product.out, size = a.x.rows * out;
  if (i >= size) return;
  float sum = 0;
  for (int slice = 0; slice < a.slices; slice++) sum += a.partial[slice * size + i];
  a.product.finish(i / out, i % out, sum);
}
