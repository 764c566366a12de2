// Flash attention for runs of up to 64 queries, on the tensor cores. Queries and weights are cut into two f16 parts,
// and so are keys and values unless their pages hold f16 already. A fast kernel keeps only the first part.
#pragma once

#include "pages.cuh"
#include "parts.cuh"
#include "threads.cuh"

// Each of four warps takes 16 queries. The block passes through the keys a tile at a time.
constexpr int FlashThreads = 128, TileKeys = 32;

// The largest weight is this, not 1, which keeps the small ones within f16's range.
constexpr float WeightScale = 16384;

// A block has keys of Dim elements, and a slice of Width of the values: a warp has no registers for all of a wide head.
template <int Dim, int Width>
DEVICE u32 first_value() { return Dim == Width ? 0 : blockIdx.z * Width; }

template <int Dim, int Width>
struct KeyTile {
  // The spare chunk in each row lets ldmatrix read eight rows from different banks.
  uint4 k[TileKeys][Dim / 8 + 1], v[TileKeys][Width / 8 + 1];

  DEVICE uint4& at(bool value, u32 key, u32 chunk) { return value ? v[key][chunk] : k[key][chunk]; }
};

// With f16 pages the two tiles take turns, one filling while the other is used. Otherwise they are the two parts.
template <int Dim, int Width>
struct FlashMemory {
  KeyTile<Dim, Width> tiles[2];

  static DEVICE FlashMemory& get() {
    if constexpr (sizeof(FlashMemory) > 48 * 1024)
      return reserved_shared<FlashMemory>();
    else
      return shared<FlashMemory>();
  }
};

// The keys and values of one head that a block reads.
template <int Dim, int Width>
struct KeySource {
  const Pages& pages;
  const Run& run;
  int head, end;

  // Calls f(is a value, row of the tile, chunk, page, offset there, exists) for this thread's share of a tile.
  // Padding does not exist, nor do positions from `end` on, whose memory is undefined.
  template <class F>
  DEVICE void each_chunk(int first, F f) const {
    const u8* page = pages.page(run, first);
#pragma unroll
    for (int pass = 0; pass < TileKeys * Dim / 8 / FlashThreads; pass++) {
      u32 i = pass * FlashThreads + threadIdx.x, key = i % TileKeys, chunk = i / TileKeys;
      f(false, key, chunk, page, pages.key(head, first + key, chunk), first + key < end && chunk < pages.chunks);
      if (pass * FlashThreads >= TileKeys * Width / 8) continue;
      key = i / (Width / 8), chunk = i % (Width / 8);
      u32 of_head = first_value<Dim, Width>() / 8 + chunk;
      f(true, key, chunk, page, pages.value(head, first + key, of_head), first + key < end && of_head < pages.chunks);
    }
  }

  DEVICE void start_copy(KeyTile<Dim, Width>& tile, int first) const {
    if (first < end)
      each_chunk(first, [&](bool value, u32 key, u32 chunk, const u8* page, u32 at, bool exists) {
        copy_async(&tile.at(value, key, chunk), page + (exists ? 2 * at : 0), exists);
      });
    commit_copies();
  }

  // Cuts keys and values into parts, after multiplying them by the scales that it chooses. That of the values
  // never grows, because the sums so far must be brought to it.
  template <int Type>
  DEVICE void split(KeyTile<Dim, Width> (&parts)[2], int first, float& k_scale, float& v_scale) const {
    float largest[2] = {};
    each_chunk(first, [&](bool value, u32 key, u32, const u8* page, u32 at, bool exists) {
      float x[8];
      if (exists) pages.read<Type>(page, at, value, head, first + key, x), largest[value] = largest_magnitude(largest[value], x);
    });
    k_scale = f16_scale(across_block(largest[0], Larger()));
    v_scale = fminf(v_scale, f16_scale(across_block(largest[1], Larger())));
    each_chunk(first, [&](bool value, u32 key, u32 chunk, const u8* page, u32 at, bool exists) {
      float x[8] = {};
      if (exists) pages.read<Type>(page, at, value, head, first + key, x);
      scale8(x, value ? v_scale : k_scale);
#pragma unroll
      for (auto& part : parts) part.at(value, key, chunk) = take_part<F16>(x);
    });
  }
};

// One of the two rows, g and g + 8, in which a thread holds elements of its warp's fragments.
struct Query {
  int begin, end;  // the keys that it sees
  float factor;    // turns a product with its parts into a score
  float maximum = NoScore;
  float total = 0;  // of the weights in this thread's columns

  // Loads the registers of q that belong to row r.
  template <int Steps, int Parts>
  DEVICE void load(const AttendArgs& a, const float* row, int r, u32 (&q)[Steps][Parts][4]) {
    float x[4 * Steps], largest = 0;
#pragma unroll
    for (int i = 0; i < 4 * Steps; i++) {
      int d = i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2;
      x[i] = d < (int)a.dim ? row[d] : 0;
      largest = fmaxf(largest, fabsf(x[i]));
    }
    float scale = f16_scale(across_lanes<4>(largest, Larger()));
    factor = (float)a.scale * inverse_of_power(scale);
#pragma unroll
    for (int i = 0; i < 2 * Steps; i++) {
      float first = x[2 * i] * scale, second = x[2 * i + 1] * scale;
#pragma unroll
      for (auto& part : q[i / 2]) part[i % 2 * 2 + r] = take_part<F16>(first, second);
    }
  }

  // Turns row r of a tile's products into weights, and returns the factor by which earlier sums shrink.
  DEVICE float weigh(float (&scores)[TileKeys / 8][4], int r, int first, float k_factor, const Adjustment* adjust) {
    float largest = maximum;
#pragma unroll
    for (int i = 0; i < TileKeys / 4; i++) {
      float& score = scores[i / 2][2 * r + i % 2];
      int key = first + i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2;
      score = score * k_factor * factor;
      if (adjust) score = (*adjust)(score, min(key, end - 1));
      if (key < begin || key >= end) score = -infinity();
      largest = fmaxf(largest, score);
    }
    largest = across_lanes<4>(largest, Larger());
    float shrink = exp2f(maximum - largest);
    maximum = largest;
    total *= shrink;
#pragma unroll
    for (int i = 0; i < TileKeys / 4; i++) {
      float& score = scores[i / 2][2 * r + i % 2];
      total += score = exp2f(score - largest) * WeightScale;
    }
    return shrink;
  }
};

template <int Parts, int QueryParts, int Dim, int Width>
DEVICE void multiply_keys(float (&scores)[TileKeys / 8][4], const u32 (&q)[Dim / 16][QueryParts][4], const KeyTile<Dim, Width>* parts) {
  u32 lane = threadIdx.x % 32, k[Parts][4];
#pragma unroll
  for (int i = 0; i < Dim / 16 * (TileKeys / 16); i++) {
    int step = i / (TileKeys / 16), n = i % (TileKeys / 16) * 2;
#pragma unroll
    for (int p = 0; p < Parts; p++) load_matrices(k[p], &parts[p].k[8 * n + lane / 16 * 8 + lane % 8][2 * step + lane / 8 % 2]);
    multiply_parts<F16>(scores[n], scores[n + 1], q[step], k);
  }
}

template <int Parts, int WeightParts, int Dim, int Width>
DEVICE void multiply_values(float (&out)[Width / 8][4], float (&weights)[TileKeys / 8][4], const KeyTile<Dim, Width>* parts) {
  u32 lane = threadIdx.x % 32, w[WeightParts][4], v[Parts][4];
#pragma unroll
  for (int step = 0; step < TileKeys / 16; step++) {
    // Two fragments of results have the layout of one fragment of a left operand.
#pragma unroll
    for (int i = 0; i < 4 * WeightParts; i++) {
      float* pair = &weights[2 * step + i % 4 / 2][i % 2 * 2];
      w[i / 4][i % 4] = take_part<F16>(pair[0], pair[1]);
    }
#pragma unroll
    for (int n = 0; n < Width / 8; n += 2) {
#pragma unroll
      for (int p = 0; p < Parts; p++) load_matrices_transposed(v[p], &parts[p].v[16 * step + lane % 16][n + lane / 16]);
      multiply_parts<F16>(out[n], out[n + 1], w, v);
    }
  }
}

// The grid is [runs, heads, slices of the values]. Without Adjusted, the scores have no cap and no bias.
template <int Type, int Dim, bool Adjusted, bool Fast = false, int Width = Dim>
DEVICE void flash(const AttendArgs& a) {
  constexpr int Parts = Type == F16 ? 1 : 2, OwnParts = Fast ? 1 : 2;
  auto& tiles = FlashMemory<Dim, Width>::get().tiles;
  Run run = a.pages.runs[gridDim.x - 1 - blockIdx.x];  // causal runs grow longer, and the longest should start first
  if (run.rows == 0) return;
  int top = threadIdx.x / 32 * 16, g = threadIdx.x % 32 / 4, last = run.rows - 1;
  // Rows past the end of the run repeat its last.
  auto position = [&](int row) { return (int)run.position + min(row, last); };
  auto offset = [&](int row) { return ((run.row + min(row, last)) * a.heads + blockIdx.y) * a.dim; };

  KeySource<Dim, Width> source{a.pages, run, (int)blockIdx.y / ((int)a.heads / (int)a.pages.heads), a.end(run, position(last))};
  int first = a.begin(position(0)) / TileKeys * TileKeys;
  if constexpr (Type == F16) source.start_copy(tiles[0], first);

  u32 q[Dim / 16][OwnParts][4];
  Query rows[2];
#pragma unroll
  for (int r = 0; r < 2; r++) {
    int row = top + g + 8 * r;
    rows[r].begin = a.begin(position(row)), rows[r].end = a.end(run, position(row));
    rows[r].load(a, a.q + offset(row), r, q);
  }
  int warp_begin = a.begin(position(top)), warp_end = top <= last ? a.end(run, position(top + 15)) : 0;

  float out[Width / 8][4] = {}, k_scale = 1, v_scale = Type == F16 ? 1 : f16_scale(0), out_scale = v_scale;
#pragma unroll 1
  for (int turn = 0; first < source.end; first += TileKeys, turn ^= Type == F16) {
    if constexpr (Type == F16) {
      wait_copies<0>();
      __syncthreads();  // this turn's tile is full, and every warp has left the other
      source.start_copy(tiles[turn ^ 1], first + TileKeys);
    } else {
      source.template split<Type>(tiles, first, k_scale, v_scale);  // its own barriers come before it writes
      __syncthreads();
    }
    // Adjusting takes the registers that this shortcut would.
    if (!Adjusted && (first >= warp_end || first + TileKeys <= warp_begin)) continue;

    float scores[TileKeys / 8][4] = {};
    multiply_keys<Parts>(scores, q, &tiles[turn]);
#pragma unroll
    for (int r = 0; r < 2; r++) {
      Adjustment adjust = a.adjustment(run, blockIdx.y, position(top + g + 8 * r));
      float shrink = rows[r].weigh(scores, r, first, inverse_of_power(k_scale), Adjusted ? &adjust : nullptr);
      shrink *= v_scale * inverse_of_power(out_scale);
#pragma unroll
      for (int i = 0; i < Width / 4; i++) out[i / 2][2 * r + i % 2] *= shrink;
    }
    out_scale = v_scale;
    multiply_values<Parts, OwnParts>(out, scores, &tiles[turn]);
  }

#pragma unroll
  for (int r = 0; r < 2; r++) {
    float inverse = a.normalizer(blockIdx.y, rows[r].maximum, across_lanes<4>(rows[r].total, Plus()), WeightScale);
    int row = top + g + 8 * r;
    float* dst = a.dst + offset(row);
#pragma unroll
    for (int i = 0; i < Width / 4; i++) {
      int d = first_value<Dim, Width>() + i / 2 * 8 + threadIdx.x % 4 * 2 + i % 2;
      if (row <= last && d < (int)a.dim) dst[d] = out[i / 2][2 * r + i % 2] * inverse * inverse_of_power(out_scale);
    }
  }
}

// The kernels for one type of page. Each use is in a module of its own kind, so that the driver compiles only those
// that a model needs.
#define FLASH(Name, Type, ...)                                                           \
  KERNEL(flash32_##Name, AttendArgs, FlashThreads) { flash<Type, 32, __VA_ARGS__>(a); } \
  KERNEL(flash64_##Name, AttendArgs, FlashThreads) { flash<Type, 64, __VA_ARGS__>(a); } \
  KERNEL(flash128_##Name, AttendArgs, FlashThreads) { flash<Type, 128, __VA_ARGS__>(a); }
