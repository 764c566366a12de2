// Norms and softmax, with a block for each row. The row stays in the L1 cache between passes.
#include "numbers.cuh"
#include "threads.cuh"

// The values are those of package backend.
enum NormKind { RMSNorm, LayerNorm, LayerNormKeepMean };

struct NormArgs {
  float* dst;
  const float* x;
  const float *weight, *bias;  // or null
  i64 columns, kind;
  i64 groups, positions;  // for a group norm
  double eps;
};

// Combines f(element) over the block's row.
template <class Combine, class F>
DEVICE float fold_row(const float* x, i64 columns, float start, Combine combine, F f) {
#pragma unroll 4
  for (i64 i = threadIdx.x; i < columns; i += blockDim.x) start = combine(start, f(x[i]));
  return across_block(start, combine);
}

// Normalises the block's row. channel says which weight and bias a column takes.
template <class F>
DEVICE void normalize(const NormArgs& a, F channel) {
  const float* x = a.x + blockIdx.x * a.columns;
  float* dst = a.dst + blockIdx.x * a.columns;
  float mean = a.kind == RMSNorm ? 0 : fold_row(x, a.columns, 0, Plus(), [](float v) { return v; }) / a.columns;
  float variance = fold_row(x, a.columns, 0, Plus(), [&](float v) { return (v - mean) * (v - mean); }) / a.columns;
  float scale = 1 / sqrtf(variance + (float)a.eps), shift = a.kind == LayerNorm ? mean : 0;
#pragma unroll 4
  for (i64 i = threadIdx.x; i < a.columns; i += blockDim.x)
    dst[i] = (x[i] - shift) * scale * (a.weight ? a.weight[channel(i)] : 1) + (a.bias ? a.bias[channel(i)] : 0);
}

KERNEL(norm_rows, NormArgs, 1024) {
  normalize(a, [](i64 column) { return column; });
}

struct SumNormArgs {
  NormArgs norm;
  const float *first, *second;  // whose sum goes to norm.x
};

// A thread reads back only the sums that it wrote, so it needs no barrier.
KERNEL(norm_sums, SumNormArgs, 1024) {
  i64 start = blockIdx.x * a.norm.columns;
  float* sums = (float*)a.norm.x;
#pragma unroll 4
  for (i64 i = start + threadIdx.x; i < start + a.norm.columns; i += blockDim.x) sums[i] = a.first[i] + a.second[i];
  normalize(a.norm, [](i64 column) { return column; });
}

KERNEL(norm_groups, NormArgs, 1024) {
  i64 first = blockIdx.x % a.groups * a.columns;
  normalize(a, [&](i64 column) { return (first + column) / a.positions; });
}

struct SoftmaxArgs {
  float* dst;
  const float* x;
  i64 columns, log;
};

KERNEL(softmax_rows, SoftmaxArgs, 1024) {
  const float* x = a.x + blockIdx.x * a.columns;
  float* dst = a.dst + blockIdx.x * a.columns;
  float largest = fold_row(x, a.columns, -infinity(), Larger(), [](float v) { return v; });
  float total = fold_row(x, a.columns, 0, Plus(), [&](float v) { return expf(v - largest); });
  float log_total = logf(total);
  for (i64 i = threadIdx.x; i < a.columns; i += blockDim.x)
    dst[i] = a.log ? x[i] - largest - log_total : expf(x[i] - largest) / total;
}
