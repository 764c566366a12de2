// The pages of keys and values, and the tables that say which rows use which.
//
// A head is padded with zeros to whole chunks of eight elements. A page holds keys as [heads, chunks, PageTokens, 8],
// so that threads with a key each read neighbouring chunks, and then values as [heads, PageTokens, chunks, 8].
// In Q8_0 those are bytes, 128 more than the multiples of a scale, and are followed by the scales: [2, heads, PageTokens].
#pragma once

#include "weights.cuh"

constexpr int PageTokens = 64;

// Consecutive rows of one sequence. A run of no rows pads a table to a size that repeats.
struct Run {
  i64 row, rows;  // of the operands
  i64 position;   // of the first row
  i64 length;     // of the sequence
  i64 page_zero;  // the index in Pages::table that the page of position 0 has, or would have
  i64 bias_row;   // the offset in AttendArgs::bias of the first row's first head
  i64 horizon;    // under a causal mask, every row sees the positions before this
};

// Positions and addresses are read from device memory, so that one graph serves every step.
struct Pages {
  const Run* runs;
  u8* const* table;
  i64 type, heads, chunks;

  DEVICE u8* page(const Run& run, int position) const { return table[run.page_zero + (u32)position / PageTokens]; }

  // Where a chunk starts in its page, in elements.
  DEVICE u32 key(u32 head, u32 position, u32 chunk) const {
    return ((head * (u32)chunks + chunk) * PageTokens + position % PageTokens) * 8;
  }
  DEVICE u32 value(u32 head, u32 position, u32 chunk) const {
    return ((((u32)heads + head) * PageTokens + position % PageTokens) * (u32)chunks + chunk) * 8;
  }

  // Where the scale of a key or a value is in its page, in floats.
  DEVICE u32 scale(bool is_value, u32 head, u32 position) const {
    return ((u32)heads * (4 * (u32)chunks + is_value) + head) * PageTokens + position % PageTokens;
  }

  // Reads the chunk at an offset that key() or value() has given.
  template <int Type>
  DEVICE void read(const u8* page, u32 at, bool is_value, u32 head, u32 position, float (&x)[8]) const {
    if constexpr (Type == Q8_0) {
      const u32* words = (const u32*)(page + at);
      widen({{words[0], words[1]}, 128, ((const float*)page)[scale(is_value, head, position)]}, x);
    } else {
      decode8<Type>(page, at, x);
    }
  }
};

// The running maximum of no scores. Unlike minus infinity it can be subtracted from itself.
constexpr float NoScore = -3.4028235e38f;
constexpr float Log2E = 1.44269504f;

// What becomes of one query's scaled products.
struct Adjustment {
  const float *bias, *by_distance;  // either may be null
  int reach, position;
  float cap;

  DEVICE float operator()(float score, int key) const {
    if (cap > 0) score = cap - 2 * cap / (exp2f(2 * Log2E / cap * score) + 1);  // cap * tanh(score / cap)
    float sum = (bias ? bias[key] : 0) + (by_distance ? by_distance[max(-reach, min(key - position, reach))] : 0);
    // Masks are often the least float, which must stay finite.
    return score + (sum >= NoScore ? fmaxf(sum, NoScore / 2) : sum) * Log2E;
  }
};

struct AttendArgs {
  float* dst;
  const float* q;  // [rows, heads, dim]
  Pages pages;
  i64 heads, dim, causal, window;
  double scale;    // times log2(e), as the scores are: the kernels raise 2, not e
  i64 slices;      // of each query's keys
  float* partial;  // [runs, heads, slices, dim + 2], if there are several slices

  // The options that few models use. `adjusted` says whether any of the first three is there.
  i64 adjusted;
  double soft_cap;  // times log2(e), or 0
  const float* bias;
  i64 bias_head_stride, bias_row_stride;
  const float* distance_bias;  // [heads, 2 * reach + 1]
  i64 reach;
  const float* sinks;  // [heads]

  // A query sees the keys from begin() up to, and not including, end().
  DEVICE int begin(int position) const { return window ? max(position + 1 - window, (i64)0) : 0; }
  DEVICE int end(const Run& run, int position) const {
    if (causal) return max(position + 1, (int)run.horizon);
    return window ? min(position + window, run.length) : run.length;
  }

  DEVICE Adjustment adjustment(const Run& run, int head, int position) const {
    return {bias ? bias + run.bias_row + head * bias_head_stride + (position - run.position) * bias_row_stride : nullptr,
            distance_bias ? distance_bias + head * (2 * reach + 1) + reach : nullptr, (int)reach, position, (float)soft_cap};
  }

  // Returns what turns a head's weighted sums into its result, given the sum of their weights, of which the greatest
  // is `unit`, for a score of `maximum`.
  DEVICE float normalizer(int head, float maximum, float total, float unit = 1) const {
    if (sinks) total += exp2f(sinks[head] * Log2E - maximum) * unit;
    return total == 0 ? 0 : 1 / total;
  }
};
