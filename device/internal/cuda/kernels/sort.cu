// ArgSort, as a bitonic network over rows that are padded to a power of two.
#include "strided.cuh"
#include "threads.cuh"

// The position breaks ties, which makes the sort stable.
struct __align__(16) Entry { u64 key, position; };

struct SortArgs {
  i64* dst;        // [rows, kept]
  Entry* entries;  // [rows, padded]
  Operand x;       // [rows, columns]
  i64 rows, columns, padded, kept, descending;
  i64 first_run, last_run, distance;  // which part of the network to run
};

// Maps an element to an unsigned number with the same order. NaN is the largest, and the two zeros are equal.
DEVICE u64 key_of(const Operand& x, i64 i) {
  constexpr u64 sign = 1ull << 63;
  u64 bits = x.bits(i);
  if (x.type == U64) return bits;
  if (x.type == I64) return bits ^ sign;
  if (x.type == F32) bits <<= 32;
  u64 magnitude = bits & ~sign, infinite = x.type == F32 ? 0x7f8ull << 52 : 0x7ffull << 52;
  return magnitude > infinite ? ~0ull : bits & sign ? sign - magnitude : sign + magnitude;
}

KERNEL(sort_start, SortArgs, MapThreads) {
  u64 row = item() / a.padded, column = item() % a.padded;
  if (row >= a.rows) return;
  u64 key = column < a.columns ? key_of(a.x, row * a.columns + column) ^ (a.descending ? ~0ull : 0) : ~0ull;
  a.entries[item()] = {key, column};
}

// One comparator of the step that merges runs into runs of length `run`. entries[0] is entry `base` of them all.
DEVICE void compare(const SortArgs& a, Entry* entries, i64 base, i64 comparator, i64 run, i64 distance) {
  i64 i = 2 * comparator - (comparator & (distance - 1));
  if (base + i >= a.rows * a.padded) return;
  Entry x = entries[i], y = entries[i + distance];
  bool ordered = x.key < y.key || (x.key == y.key && x.position < y.position);
  bool rising = ((base + i) & (a.padded - 1) & run) == 0;
  if (ordered != rising) entries[i] = y, entries[i + distance] = x;
}

KERNEL(sort_far, SortArgs, MapThreads) { compare(a, a.entries, 0, item(), a.last_run, a.distance); }

constexpr int SortThreads = 256;
struct SortMemory { Entry entries[2 * SortThreads]; };

// The steps from first_run to last_run whose comparators stay within a block's entries.
KERNEL(sort_near, SortArgs, SortThreads) {
  Entry* entries = shared<SortMemory>().entries;
  i64 base = (i64)blockIdx.x * 2 * SortThreads, count = min(a.rows * a.padded - base, (i64)2 * SortThreads);
  for (int i = threadIdx.x; i < count; i += SortThreads) entries[i] = a.entries[base + i];
  __syncthreads();
  for (i64 run = a.first_run; run <= a.last_run; run *= 2)
    for (i64 distance = min(run / 2, (i64)SortThreads); distance > 0; distance /= 2) {
      compare(a, entries, base, threadIdx.x, run, distance);
      __syncthreads();
    }
  for (int i = threadIdx.x; i < count; i += SortThreads) a.entries[base + i] = entries[i];
}

KERNEL(sort_finish, SortArgs, MapThreads) {
  if (item() < a.rows * a.kept) a.dst[item()] = a.entries[item() / a.kept * a.padded + item() % a.kept].position;
}
