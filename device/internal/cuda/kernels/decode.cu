// Attention for one query at a time with its keys split among blocks.
#include "pages.cuh"
#include "threads.cuh"

// A block takes up to Group query heads that share a key head, and a key for each thread at a time.
constexpr int DecodeThreads = 128, Group = 4, MaxDim = 512;
constexpr int Batch = 4;  // of values that a thread has in flight

struct __align__(16) DecodeMemory {
  float weights[Group][DecodeThreads];  // scores, then their exponentials
  float maximum[Group], total[Group], shrink[Group];
  union {
    float q[Group][MaxDim];
    float sums[Group][8 * DecodeThreads];
  };
};

// Turns one head's scores into weights relative to its running maximum. Each warp takes a head.
DEVICE void exponentiate(DecodeMemory& m, float& maximum, float& total) {
  u32 head = threadIdx.x / 32, lane = threadIdx.x % 32;
  float* weights = m.weights[head];
  float largest = maximum, sum = 0;
#pragma unroll
  for (int i = 0; i < DecodeThreads; i += 32) largest = fmaxf(largest, weights[i + lane]);
  largest = across_lanes(largest, Larger());
#pragma unroll
  for (int i = 0; i < DecodeThreads; i += 32) sum += weights[i + lane] = exp2f(weights[i + lane] - largest);
  float shrink = exp2f(maximum - largest);
  total = total * shrink + across_lanes(sum, Plus());
  maximum = largest;
  if (lane == 0) m.shrink[head] = shrink;
}

// The grid is [runs of one row, groups of heads, slices].
template <int Type>
DEVICE void attend_row(const AttendArgs& a) {
  DecodeMemory& m = shared<DecodeMemory>();
  const Pages& pages = a.pages;
  Run run = pages.runs[blockIdx.x];
  if (run.rows == 0) return;
  int t = threadIdx.x, chunks = pages.chunks, padded = 8 * chunks, dim = a.dim;
  int sharing = (int)a.heads / (int)pages.heads, groups = (sharing + Group - 1) / Group;
  int key_head = blockIdx.y / groups, skipped = blockIdx.y % groups * Group;
  int first_head = key_head * sharing + skipped, heads = min(Group, sharing - skipped);

  int begin = a.begin(run.position), end = a.end(run, run.position);
  int share = (end - begin + gridDim.z - 1) / gridDim.z;
  begin += blockIdx.z * share;
  end = min(end, begin + share);

  const float* q = a.q + (run.row * a.heads + first_head) * dim;
  for (int i = t; i < Group * padded; i += DecodeThreads) {
    int h = i / padded, d = i % padded;
    m.q[h][d] = h < heads && d < dim ? q[h * dim + d] * (float)a.scale : 0;
  }
  __syncthreads();

  // For the values, a thread takes one chunk of every slots-th key.
  int slots = DecodeThreads / chunks, slot = t / chunks, chunk = t % chunks;
  float maximum = NoScore, total = 0, sums[Group][8] = {};
  for (int first = begin; first < end; first += DecodeThreads) {
    int count = min(DecodeThreads, end - first);
    float scores[Group] = {}, x[8], y[8];
    if (t < count) {
      const u8* page = pages.page(run, first + t);
#pragma unroll 4
      for (int c = 0; c < chunks; c++) {
        pages.read<Type>(page, pages.key(key_head, first + t, c), false, key_head, first + t, x);
#pragma unroll
        for (int h = 0; h < Group; h++) {
          load8(&m.q[h][8 * c], y);
#pragma unroll
          for (int i = 0; i < 8; i++) scores[h] += x[i] * y[i];
        }
      }
      if (a.adjusted) {
#pragma unroll
        for (int h = 0; h < Group; h++) scores[h] = a.adjustment(run, first_head + min(h, heads - 1), run.position)(scores[h], first + t);
      }
    }
#pragma unroll
    for (int h = 0; h < Group; h++) m.weights[h][t] = t < count ? scores[h] : -infinity();
    __syncthreads();
    exponentiate(m, maximum, total);
    __syncthreads();
#pragma unroll
    for (int i = 0; i < 8 * Group; i++) sums[i / 8][i % 8] *= m.shrink[i / 8];
#pragma unroll 1
    for (int j = slot < slots ? slot : count; j < count; j += Batch * slots) {
      float values[Batch][8];
#pragma unroll
      for (int n = 0; n < Batch; n++) {
        int key = first + min(j + n * slots, count - 1);
        pages.read<Type>(pages.page(run, key), pages.value(key_head, key, chunk), true, key_head, key, values[n]);
      }
#pragma unroll
      for (int n = 0; n < Batch * Group; n++) {
        int key = j + n / Group * slots;
        float weight = key < count ? m.weights[n % Group][key] : 0;
#pragma unroll
        for (int i = 0; i < 8; i++) sums[n % Group][i] += weight * values[n / Group][i];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 8 * Group; i++) m.sums[i / 8][8 * t + i % 8] = sums[i / 8][i % 8];
  if (t % 32 == 0) m.maximum[t / 32] = maximum, m.total[t / 32] = total;
  __syncthreads();
  for (int i = t; i < heads * dim; i += DecodeThreads) {
    int h = i / dim, d = i % dim;
    float sum = 0;
    for (int s = 0; s < slots; s++) sum += m.sums[h][s * padded + d];
    if (a.slices == 1) {
      a.dst[(run.row * a.heads + first_head) * dim + i] = sum * a.normalizer(first_head + h, m.maximum[h], m.total[h]);
    } else {
      float* partial = a.partial + ((blockIdx.x * a.heads + first_head + h) * a.slices + blockIdx.z) * (dim + 2);
      partial[d] = sum;
      if (d == 0) partial[dim] = m.maximum[h], partial[dim + 1] = m.total[h];
    }
  }
}

KERNEL(attend_row_f16, AttendArgs, DecodeThreads) { attend_row<F16>(a); }
KERNEL(attend_row_f32, AttendArgs, DecodeThreads) { attend_row<F32>(a); }
KERNEL(attend_row_q8_0, AttendArgs, DecodeThreads) { attend_row<Q8_0>(a); }

// The grid is [runs of one row, heads].
KERNEL(join_attention, AttendArgs, MapThreads) {
  if (a.pages.runs[blockIdx.x].rows == 0) return;
  int dim = a.dim, slices = a.slices, stride = dim + 2;
  const float* partial = a.partial + (blockIdx.x * a.heads + blockIdx.y) * slices * stride;
  float* dst = a.dst + (a.pages.runs[blockIdx.x].row * a.heads + blockIdx.y) * dim;
  for (int d = threadIdx.x; d < dim; d += MapThreads) {
    float maximum = NoScore, total = 0, sum = 0;
    for (int s = 0; s < slices; s++) maximum = fmaxf(maximum, partial[s * stride + dim]);
    for (int s = 0; s < slices; s++) {
      float weight = exp2f(partial[s * stride + dim] - maximum);
      total += weight * partial[s * stride + dim + 1];
      sum += weight * partial[s * stride + d];
    }
    dst[d] = sum * a.normalizer(blockIdx.y, maximum, total);
  }
}
