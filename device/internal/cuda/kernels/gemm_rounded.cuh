// A tile of the product of quantised weights with input that is rounded to eight bits, on the tensor cores.
//
// Blocks are copied to shared memory as the file has them, and go from there straight to registers. They are the left
// operand, whose rows g and g + 8 stay with the same threads in the result, and so do their scales. Lane t takes the
// terms from 8t to 8t + 7 of a run of 32, which is not the instruction's order, but both operands have the same.
#pragma once

#include "gemm.cuh"
#include "rounded.cuh"

// Four runs of a row of the input. A row's last piece may not be full.
struct __align__(16) Piece {
  u32 words[4][2][4];  // [run][the first or the last four bytes of a lane][lane]
  float2 factors[4];   // a run's scale, and the sum of its values
};

DEVICE i64 pieces_in(i64 terms) { return (terms + 127) / 128; }

// Four warps take 32 columns each of the even runs, and four more of the odd ones.
struct RoundedShape { static constexpr int rows = 64, columns = 128, threads = 256; };

// A step has 256 terms, or 128 of Q8_0. A row of blocks keeps its place within a chunk, so it needs one to spare.
struct RoundedStage {
  struct { Piece pieces[2]; uint4 spare; } x[RoundedShape::rows];  // The spare chunk avoids bank conflicts.
  uint4 w[RoundedShape::columns][14];
};

union RoundedMemory {
  RoundedStage stages[2];
  Results<RoundedShape::rows, RoundedShape::columns> results;
};

// A thread's share of filling the stages.
struct RoundedFiller {
  const Tile<RoundedShape::columns>& tile;
  u32 depth = tile.type == Q8_0 ? 128 : 256, run_bits = kept(bytes_in_256(tile.type));
  const Piece* x;
  const u8* w[4];

  template <class Source>
  DEVICE RoundedFiller(const Parts& input, const Tile<RoundedShape::columns>& tile, Source source) : tile(tile) {
    x = kept((const Piece*)input.values + source(min((int)threadIdx.x / 4, tile.rows - 1)) * pieces_in(input.in));
#pragma unroll
    for (int i = 0; i < 4; i++) w[i] = kept(tile.weights(threadIdx.x / 8 + 32 * i));
  }

  // Where term k is in a row of weights, if it starts a block.
  DEVICE u32 offset(u32 k) const { return k / 32 * run_bits / 8; }

  // Starts to fill a stage with the terms from k on. Nothing reads what lies past them, and rows past the end are zeros.
  DEVICE void fill(RoundedStage& stage, u32 k) const {
    u32 terms = min(depth, tile.end - k), row = threadIdx.x / 4, chunks = pieces_in(terms) * sizeof(Piece) / 16;
#pragma unroll
    for (int i = 0; i < 2 * sizeof(Piece) / 16; i += 4) {
      u32 chunk = i + threadIdx.x % 4;
      if (chunk < chunks) copy_async((uint4*)&stage.x[row] + chunk, (const uint4*)(x + k / 128) + chunk, row < tile.rows);
    }
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const u8* blocks = w[i / 2] + offset(k);
      u32 skew = (u64)blocks % 16, chunk = i % 2 * 8 + threadIdx.x % 8;
      uint4* to = &stage.w[threadIdx.x / 8 + i / 2 * 32][chunk];
      if (16 * chunk < skew + offset(terms)) copy_async(to, blocks - skew + 16 * chunk, true);
    }
    commit_copies();
  }
};

// An integer that is added to the bits of this float is added to its value, which saves a conversion. A scale has few
// enough bits that its product with Bias is exact. The bits are a variable, or ptxas would make them anew for each use.
constexpr float Bias = 0x1.8p23f;
inline __device__ uint4 bias_bits = {0x4b400000, 0x4b400000, 0x4b400000, 0x4b400000};

// One run of a warp's weights: two fragments, in each of which a thread has two rows.
struct WeightRun {
  u32 bytes[2][4];
  float scales[4], offsets[4];

  DEVICE void set(int i, const Levels& l) {
    auto centre = [&](u32 q) { return (q + (128 - l.zero) * 0x01010101u) ^ 0x80808080; };
    bytes[i / 2][i % 2] = centre(l.q.x), bytes[i / 2][i % 2 + 2] = centre(l.q.y);
    scales[i] = l.scale, offsets[i] = l.offset;
  }

  // Some types have a scale for each half of a run, which is for each two lanes. Their product takes a pass for each
  // half, with zeros for the other. Passes 2 and 3 then multiply ones by the offsets.
  DEVICE WeightRun in_pass(u32 pass) const {
    bool own = threadIdx.x % 4 / 2 == pass % 2;
    WeightRun half;
#pragma unroll
    for (int i = 0; i < 8; i++) half.bytes[i / 4][i % 4] = !own ? 0 : pass < 2 ? bytes[i / 4][i % 4] : 0x01010101;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      float scale = pass < 2 ? scales[i] : offsets[i], other = exchange(scale, 2);
      half.scales[i] = own ? scale : other;
    }
    return half;
  }

  // Adds its products with so many rows of input.
  template <bool Offsets>
  DEVICE void multiply(const RoundedStage& stage, u32 run, int rows, uint4 bias, float (&sums)[8][2][4]) const {
    u32 lane = threadIdx.x % 32, x[4];
#pragma unroll
    for (int n = 0; n < 8; n++) {
      if ((n == 2 || n == 4) && 8 * n >= rows) break;
      if (n % 2 == 0) load_matrices(x, (stage.x + lane / 16 * 8 + lane % 8)[8 * n].pieces[run / 4].words[run % 4][lane / 8 % 2]);
      auto* pair = stage.x + lane % 4 * 2;
      float2 factors[2] = {pair[8 * n].pieces[run / 4].factors[run % 4], pair[8 * n + 1].pieces[run / 4].factors[run % 4]};
#pragma unroll
      for (int m = 0; m < 2; m++) {
        int dots[4];
        mma_bytes(dots, bytes[m], x[n % 2 * 2], x[n % 2 * 2 + 1], bias);
#pragma unroll
        for (int i = 0; i < 4; i++) {
          float scale = scales[2 * m + i / 2], &sum = sums[n][m][i];
          sum += fmaf(__uint_as_float(dots[i]), scale, -Bias * scale) * factors[i % 2].x;
          if (Offsets) sum += offsets[2 * m + i / 2] * factors[i % 2].y;
        }
      }
    }
  }
};

// As multiply_tile, for input whose values are Pieces. The tile's terms begin at a multiple of 256.
template <class Source, class Store>
DEVICE void multiply_rounded(const Parts& x, const Tile<RoundedShape::columns>& tile, Source source, Store store) {
  auto& memory = reserved_shared<RoundedMemory>();
  u32 odd = threadIdx.x / 128, t = threadIdx.x % 4, left = threadIdx.x / 32 % 4 * 32, column = left + threadIdx.x % 32 / 4;
  bool needed = tile.column(left) < tile.out;
  int passes = tile.type == Q2_K ? 4 : tile.type == Q3_K || tile.type == Q6_K ? 2 : 0;
  RoundedFiller filler(x, tile, source);
  u32 starts[4];  // of this thread's rows of weights, of which only the place within a chunk matters
#pragma unroll
  for (int i = 0; i < 4; i++) starts[i] = kept((u32)(u64)tile.weights(column + 8 * i));

  uint4 bias = bias_bits;
  float sums[8][2][4] = {};
  filler.fill(memory.stages[0], tile.begin);
#pragma unroll 1
  for (u32 k = tile.begin, turn = 0; k < tile.end; k += filler.depth, turn ^= 1) {
    wait_copies<0>();
    __syncthreads();  // this turn's stage is full, and every warp has left the other
    if (k + filler.depth < tile.end) filler.fill(memory.stages[turn ^ 1], k + filler.depth);
    const RoundedStage& stage = memory.stages[turn];
    const u8* rows[4];
#pragma unroll
    for (int i = 0; i < 4; i++) rows[i] = (const u8*)stage.w[column + 8 * i] + (starts[i] + filler.offset(k)) % 16;
    u32 runs = needed ? min(filler.depth, tile.end - k) / 32 : 0;
#pragma unroll 1
    for (u32 run = odd; run < runs; run += 2) {
      WeightRun w;
      with_blocks(tile.type, [&](auto format) {
#pragma unroll
        for (int i = 0; i < 4; i++) w.set(i, levels_at<decltype(format)::type>(rows[i], {run % 8 * 32 + 8 * t}));
      });
      if (passes == 0 && has_offset(tile.type)) {
        w.multiply<true>(stage, run, tile.rows, bias, sums);
      } else if (passes == 0) {
        w.multiply<false>(stage, run, tile.rows, bias, sums);
      } else {
#pragma unroll 1
        for (int pass = 0; pass < passes; pass++) w.in_pass(pass).multiply<false>(stage, run, tile.rows, bias, sums);
      }
    }
  }

  float* corner = &memory.results.of[2 * t][column];
#pragma unroll 1
  for (u32 turn = 0; turn < 2; turn++) {
    __syncthreads();
    if (odd != turn) continue;
#pragma unroll
    for (int i = 0; i < 64; i++) {
      float& result = corner[(i / 8 * 8 + i % 2) * (RoundedShape::columns + 8) + i / 2 % 4 * 8];
      result = sums[i / 8][i / 4 % 2][i % 4] + (odd ? result : 0);
    }
  }
  __syncthreads();
  memory.results.drain(tile, 0, [](int) { return 1.0f; }, store);
}
