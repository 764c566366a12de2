// Choosing experts, grouping the choices, and adding up their results. The host never learns what was chosen.
#include "bounds.cuh"
#include "experts.cuh"
#include "threads.cuh"

struct RouteArgs {
  float* weights;       // [tokens, k]
  i64* ids;             // [tokens, k]
  const float* logits;  // [tokens, experts]
  i64 experts, k, normalize;
};

// Orders the experts by logit, with NaN the largest and the two zeros equal, and then with the earlier one above.
DEVICE u64 rank_of(float logit, u32 expert) {
  constexpr u32 sign = 1u << 31;
  u32 bits = __float_as_uint(logit), magnitude = bits & ~sign;
  u32 key = logit != logit ? ~0u - 1 : bits & sign ? sign - magnitude : sign + magnitude;
  return (u64)key << 32 | ~expert;
}

// A warp takes a token. Each round finds the best expert below the last one.
KERNEL(route, RouteArgs, 32) {
  const float* logits = a.logits + blockIdx.x * a.experts;
  float* weights = a.weights + blockIdx.x * a.k;
  u32 lane = threadIdx.x;
  u64 last = ~0ull;
  float largest = 0, total = 0;
  for (i64 i = 0; i < a.k; i++) {
    u64 best = 0;
    for (u32 expert = lane; expert < a.experts; expert += 32) {
      u64 rank = rank_of(logits[expert], expert);
      if (rank < last) best = max(best, rank);
    }
    last = across_lanes(best, [](u64 x, u64 y) { return max(x, y); });
    u32 expert = ~(u32)last;
    if (i == 0) largest = logits[expert];
    float share = expf(logits[expert] - largest);
    total += share;
    if (i % 32 == lane) weights[i] = share, a.ids[blockIdx.x * a.k + i] = expert;
  }
  if (!a.normalize) {
    total = 0;
    for (u32 expert = lane; expert < a.experts; expert += 32) total += expf(logits[expert] - largest);
    total = across_lanes(total, Plus());
  }
  for (i64 i = lane; i < a.k; i += 32) weights[i] /= total;
}

struct Counts { i64 of[MapThreads]; };

// A block takes an expert, and needs nothing from the others: it counts the choices that come before its own.
KERNEL(group_choices, Choices, MapThreads) {
  i64 expert = blockIdx.x, earlier = 0, own = 0;
  for (i64 i = threadIdx.x; i < a.count; i += MapThreads) earlier += a.expert(i) < expert, own += a.expert(i) == expert;
  i64* counts = shared<Counts>().of;
  counts[threadIdx.x] = own;
  __syncthreads();
  i64 first = across_block(earlier, Plus()), end = first + across_block(own, Plus()), next = first;
  if (own > 0) {
    for (u32 thread = 0; thread < threadIdx.x; thread++) next += counts[thread];
    for (i64 i = threadIdx.x; i < a.count; i += MapThreads)
      if (a.expert(i) == expert) a.order[next++] = i;
  }
  // These ranges of groups meet end to end, and each has room for its expert's choices.
  Group* groups = a.groups + first / GroupRows + expert;
  for (i64 i = threadIdx.x; i <= end / GroupRows - first / GroupRows; i += MapThreads) {
    i64 start = min(first + i * GroupRows, end);
    groups[i] = {expert, start, min(end - start, (i64)GroupRows)};
  }
}

struct SumArgs {
  float* dst;            // [tokens, out]
  const float* terms;    // [tokens, k, out]
  const float* weights;  // [tokens, k]
  const i64* ids;        // [tokens, k]
  i64 tokens, k, out;
  Bounds bounds;
};

KERNEL(sum_choices, SumArgs, MapThreads) {
  i64 token = item() / a.out, column = item() % a.out;
  if (token >= a.tokens) return;
  float sum = 0;
  for (i64 choice = token * a.k; choice < (token + 1) * a.k; choice++)
    if (a.bounds.admit(a.ids[choice])) sum += a.weights[choice] * a.terms[choice * a.out + column];
  a.dst[item()] = sum;
}
