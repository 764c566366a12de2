// The short convolution and the gated delta rule, which carry a state along each sequence.
#include "activation.cuh"
#include "threads.cuh"

struct StateRun {
  i64 row, rows;  // of the operands that the sequence has
  i64 first;      // of those, in this run
  float* state;
};

struct ShortConvArgs {
  float* dst;
  const float *x, *weight, *bias;  // bias may be null
  const StateRun* runs;
  i64 channels, taps, run_rows, activation;
};

// A thread takes one channel of a run. Only a sequence's first run reads the state, so that one replaces it.
KERNEL(short_conv, ShortConvArgs, MapThreads) {
  i64 channel = (i64)blockIdx.y * MapThreads + threadIdx.x, past = a.taps - 1;
  if (channel >= a.channels) return;
  StateRun run = a.runs[blockIdx.x];
  auto input = [&](i64 row) {
    return row < 0 ? run.state[(past + row) * a.channels + channel] : a.x[(run.row + row) * a.channels + channel];
  };
  for (i64 row = run.first; row < min(run.first + a.run_rows, run.rows); row++) {
    float sum = a.bias ? a.bias[channel] : 0;
    for (i64 k = 0; k < a.taps; k++) sum += a.weight[k * a.channels + channel] * input(row - past + k);
    a.dst[(run.row + row) * a.channels + channel] = activate(a.activation, sum);
  }
  if (run.first == 0)
    for (i64 k = 0; k < past; k++) run.state[k * a.channels + channel] = input(run.rows - past + k);
}

constexpr int DeltaThreads = 128, DeltaWarps = DeltaThreads / 32, LongestChunk = 16;
constexpr int MaxKeyDim = 256;  // backend.MaxDeltaKeyDim

struct DeltaArgs {
  float* dst;
  const float *qkv, *gate, *step, *beta, *decay_rate, *step_bias, *norm;
  const StateRun* runs;
  i64 key_heads, key_dim, value_heads, value_dim, tiled;
  double eps, key_eps;
};

// What the threads of a head share of a chunk. A token past the end has no key and no decay, and so changes nothing.
struct __align__(16) Chunk {
  float keys[MaxKeyDim][LongestChunk], queries[MaxKeyDim][LongestChunk];
  // The products of token i's key and query with the key of token j, times the decay from j to i.
  float key_scores[LongestChunk][LongestChunk], query_scores[LongestChunk][LongestChunk];
  float decay[LongestChunk], beta[LongestChunk];
};

DEVICE float sigmoid(float x) { return 1 / (1 + expf(-x)); }

DEVICE float sum_squares(const float* x, int count) {
  float sum = 0;
  for (int i = threadIdx.x % 32; i < count; i += 32) sum += x[i] * x[i];
  return across_lanes(sum, Plus());
}

// The block's value head, over `count` rows from `row` on, of which there are at most Length.
template <int Length>
struct DeltaChunk {
  const DeltaArgs& a;
  Chunk& c;
  i64 row;
  int count;

  DEVICE const float* qkv(int token) const {
    return a.qkv + (row + token) * (2 * a.key_heads * a.key_dim + a.value_heads * a.value_dim);
  }
  DEVICE i64 head_of(int token) const { return (row + token) * a.value_heads + blockIdx.y; }

  // A warp takes a token.
  DEVICE void gather() const {
    int head = blockIdx.y, dim = a.key_dim;
    int key_head = a.tiled ? head % (int)a.key_heads : head / ((int)a.value_heads / (int)a.key_heads);
    for (int t = threadIdx.x / 32; t < Length; t += DeltaWarps) {
      bool real = t < count;
      const float *query = qkv(real ? t : 0) + key_head * dim, *key = query + a.key_heads * dim;
      float query_scale = 1 / sqrtf((sum_squares(query, dim) + (float)a.key_eps) * dim);
      float key_scale = 1 / sqrtf(sum_squares(key, dim) + (float)a.key_eps);
      for (int i = threadIdx.x % 32; i < dim; i += 32) {
        c.queries[i][t] = real ? query[i] * query_scale : 0;
        c.keys[i][t] = real ? key[i] * key_scale : 0;
      }
      if (threadIdx.x % 32 == 0) {
        float step = real ? a.step[head_of(t)] + a.step_bias[head] : 0;
        float softplus = max(step, 0.0f) + log1pf(expf(-fabsf(step)));
        c.decay[t] = real ? expf(-a.decay_rate[head] * softplus) : 1;
        c.beta[t] = real ? sigmoid(a.beta[head_of(t)]) : 0;
      }
    }
  }

  // A thread takes a pair of tokens.
  DEVICE void score() const {
    for (int pair = threadIdx.x; pair < Length * Length; pair += DeltaThreads) {
      int i = pair / Length, j = pair % Length;
      if (j > i) continue;
      float by_key = 0, by_query = 0, decay = 1;
#pragma unroll 8
      for (int r = 0; r < a.key_dim; r++) {
        by_key += c.keys[r][i] * c.keys[r][j];
        by_query += c.queries[r][i] * c.keys[r][j];
      }
      for (int t = j + 1; t <= i; t++) decay *= c.decay[t];
      c.key_scores[i][j] = by_key * decay, c.query_scores[i][j] = by_query * decay;
    }
  }

  // A thread takes a column of the matrix: it reads it for all the tokens, solves for their updates, and adds those.
  DEVICE void advance(float* matrix, int column) const {
    constexpr int InFlight = Length == 1 ? 32 : 4;
    int dim = a.key_dim, width = a.value_dim;
    float updates[Length] = {}, outputs[Length] = {}, kept = 1;
#pragma unroll InFlight
    for (int r = 0; r < dim; r++) {
      float s = matrix[(i64)r * width + column];
#pragma unroll
      for (int t = 0; t < Length; t++) updates[t] += c.keys[r][t] * s, outputs[t] += c.queries[r][t] * s;
    }
#pragma unroll
    for (int t = 0; t < Length; t++) {
      kept *= c.decay[t];
      float predicted = kept * updates[t], output = kept * outputs[t];
      float value = t < count ? qkv(t)[2 * a.key_heads * dim + (i64)blockIdx.y * width + column] : 0;
#pragma unroll
      for (int j = 0; j < t; j++) predicted += c.key_scores[t][j] * updates[j];
      updates[t] = c.beta[t] * (value - predicted);
#pragma unroll
      for (int j = 0; j <= t; j++) output += c.query_scores[t][j] * updates[j];
      if (t < count) a.dst[head_of(t) * width + column] = output;
    }
    float later = 1;
#pragma unroll
    for (int t = Length - 1; t >= 0; t--) updates[t] *= later, later *= c.decay[t];
#pragma unroll 4
    for (int r = 0; r < dim; r++) {
      float s = kept * matrix[(i64)r * width + column];
#pragma unroll
      for (int t = 0; t < Length; t++) s += c.keys[r][t] * updates[t];
      matrix[(i64)r * width + column] = s;
    }
  }

  // A warp normalises and gates a token's output.
  DEVICE void finish() const {
    int width = a.value_dim;
    for (int t = threadIdx.x / 32; t < count; t += DeltaWarps) {
      float* y = a.dst + head_of(t) * width;
      const float* gate = a.gate + head_of(t) * width;
      float scale = 1 / sqrtf(sum_squares(y, width) / width + (float)a.eps);
      for (int i = threadIdx.x % 32; i < width; i += 32) y[i] *= scale * a.norm[i] * gate[i] * sigmoid(gate[i]);
    }
  }

  DEVICE void run(float* matrix) const {
    gather();
    __syncthreads();  // the keys and queries are there
    score();
    __syncthreads();  // and their scores
    for (int column = threadIdx.x; column < a.value_dim; column += DeltaThreads) advance(matrix, column);
    __syncthreads();  // every column of the outputs is written, and the next chunk may be gathered
    finish();
  }
};

// A block takes one value head of one sequence, a chunk at a time.
KERNEL(delta_rule, DeltaArgs, DeltaThreads) {
  StateRun run = a.runs[blockIdx.x];
  float* matrix = run.state + blockIdx.y * a.key_dim * a.value_dim;
  Chunk& c = shared<Chunk>();
  for (i64 done = 0; done < run.rows; done += LongestChunk) {
    int count = min(run.rows - done, (i64)LongestChunk);
    if (count == 1)
      DeltaChunk<1>{a, c, run.row + done, count}.run(matrix);
    else
      DeltaChunk<LongestChunk>{a, c, run.row + done, count}.run(matrix);
  }
}
