// The pages of keys and values, and the tables that say which rows use which.
//
// A head is padded with zeros to whole chunks of eight elements. A page holds keys as [heads, chunks, PageTokens, 8],
// so that threads with a key each read neighbouring chunks, and then values as [heads, PageTokens, chunks, 8].
#pragma once

#include "weights.cuh"

constexpr int PageTokens = 64;

// Consecutive rows of one sequence.
struct Run {
  i64 row, rows;  // of the operands
  i64 position;   // of the first row
  i64 length;     // of the sequence
  i64 page_zero;  // the index in Pages::table that the page of position 0 has, or would have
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
};

struct AttendArgs {
  float* dst;
  const float* q;  // [rows, heads, dim]
  Pages pages;
  i64 heads, dim, causal, window;
  double scale;    // times log2(e): the kernels raise 2, not e
  i64 slices;      // of each query's keys
  float* partial;  // [runs, heads, slices, dim + 2], if there are several slices

  // A query sees the keys from begin() up to, and not including, end().
  DEVICE int begin(int position) const { return window ? max(position + 1 - window, (i64)0) : 0; }
  DEVICE int end(const Run& run, int position) const { return causal ? position + 1 : run.length; }
};

// The running maximum of no scores. Unlike minus infinity it can be subtracted from itself.
constexpr float NoScore = -3.4028235e38f;
