// Chooses a token from each row of logits, with a block for each row, as package sample does on the host.
//
// Nothing is sorted. A token has a key, which orders it by its logit and then by its id, and top-k, top-p and the draw
// among the top k are each a bisection for the key at which the tokens from the likeliest down reach some mass.
#include "numbers.cuh"
#include "threads.cuh"

// These are twins of the types and values of package backend.
struct Scored { int id; float value; };
struct Counted { int id, count; };
constexpr int MostTop = 20, NoToken = -1, NotFinite = -2;
struct Choice { Scored token, top[MostTop]; };

// A part of SampleArgs::lists.
template <class T>
struct List {
  i64 offset, length;

  // Shares the elements among the block's threads, after all that they did before.
  template <class F>
  DEVICE void each(const u8* lists, F f) const {
    __syncthreads();
    for (int i = threadIdx.x; i < length; i += blockDim.x) f(((const T*)(lists + offset))[i]);
  }
};

struct Draw {
  i64 wanted;
  List<Scored> bias;
  List<Counted> seen;
  List<i64> banned;
  double repetition, frequency, presence, temperature, top_p, min_p, point;
  i64 top_k, sorted, log_probs, top;
};

struct SampleArgs {
  Choice* choices;
  const float* logits;  // [rows, vocabulary]
  const Draw* draws;
  const u8* lists;
  float* adjusted;  // [rows, vocabulary]
  int* candidates;  // [rows, padded]
  i64 vocabulary, padded;
};

constexpr float LargestFloat = 3.4028235e38f;

// A likelier token has a greater key, and so has the first of two equals. NaN has the greatest.
DEVICE u64 key_of(float logit, int id) {
  u32 bits = __float_as_uint(logit + 0.0f);  // which makes -0 equal to 0
  u32 ordered = logit != logit ? ~0u : bits >> 31 ? ~bits : bits | 0x80000000;
  return (u64)ordered << 32 | (u32)~id;
}

DEVICE int id_of(u64 key) { return ~(u32)key; }
DEVICE bool is_finite(float x) { return fabsf(x) <= LargestFloat; }
DEVICE u64 greatest_key(u64 key) { return across_block(key, [](u64 x, u64 y) { return max(x, y); }); }

// What lies on either side of a key: the mass from it up, the least key there, and the greatest below it.
struct Sides {
  float mass;
  u64 above, below;
};

DEVICE Sides exchange(Sides s, int bits) { return {exchange(s.mass, bits), exchange(s.above, bits), exchange(s.below, bits)}; }

// Returns the greatest key from which the masses up to the highest key add up to the target, or else the least key.
// each(f) calls f(key, mass) for this thread's tokens.
template <class Each>
DEVICE u64 find_edge(u64 highest, float target, Each each) {
  u64 low = 0, high = highest, middle = 0;  // The first round only finds the least key.
  do {
    Sides s = {0, ~0ull, 0};
    each([&](u64 key, float mass) {
      if (key >= middle)
        s.mass += mass, s.above = min(s.above, key);
      else
        s.below = max(s.below, key);
    });
    s = across_block(s, [](Sides x, Sides y) { return Sides{x.mass + y.mass, min(x.above, y.above), max(x.below, y.below)}; });
    if (middle == 0 || s.mass >= target)
      low = s.above;
    else
      high = s.below;
    middle = high - (high - low) / 2;
  } while (low < high);
  return low;
}

// A thread takes every blockDim.x-th logit, and keeps a list of its own of those that are candidates.
struct Row {
  const float* x;
  int size;
  int* list;
  int listed;
  u64 own_best, best;
  float peak;

  // Loads a batch before it calls f, whose stores would otherwise keep each load waiting for the last.
  template <class F>
  DEVICE void each(int begin, int end, F f) const {
    constexpr int Batch = 8;
    for (int first = begin + threadIdx.x, step = blockDim.x; first < end; first += Batch * step) {
      float logits[Batch];
#pragma unroll
      for (int i = 0; i < Batch; i++) logits[i] = x[min(first + i * step, end - 1)];
#pragma unroll
      for (int i = 0; i < Batch; i++)
        if (first + i * step < end) f(logits[i], first + i * step);
    }
  }

  template <class F>
  DEVICE float sum(int begin, int end, F f) const {
    float total = 0;
    each(begin, end, [&](float logit, int id) { total += f(logit, id); });
    return across_block(total, Plus());
  }

  DEVICE void find_peak() {
    own_best = 0;
    each(0, size, [&](float logit, int id) { own_best = max(own_best, key_of(logit, id)); });
    best = greatest_key(own_best);
    peak = x[id_of(best)];
  }

  template <class F>
  DEVICE void gather(F admits) {
    listed = 0;
    each(0, size, [&](float logit, int id) {
      if (admits(logit, id)) list[listed++ * blockDim.x] = id;
    });
  }

  // Gathers the k likeliest possible tokens, and few others: none is below the k-th of the threads' best.
  DEVICE void gather_top(i64 k) {
    u64 bar = k > blockDim.x ? 0 : find_edge(best, k, [&](auto f) { f(own_best, 1); });
    gather([&](float logit, int id) { return logit > -infinity() && key_of(logit, id) >= bar; });
  }

  template <class F>
  DEVICE void each_candidate(F f) const {
    for (int i = 0; i < listed; i++) {
      int id = list[i * blockDim.x];
      f(x[id], id);
    }
  }

  template <class Mass>
  DEVICE u64 edge(float target, Mass mass) const {
    return find_edge(best, target, [&](auto f) {
      each_candidate([&](float logit, int id) { f(key_of(logit, id), mass(logit, id)); });
    });
  }
};

DEVICE void report_top(Row& row, int count, float log_total, Choice& choice) {
  row.gather_top(count);
  u64 previous = ~0ull;
  for (int i = 0; i < count; i++) {
    u64 next = 0;
    row.each_candidate([&](float logit, int id) {
      if (key_of(logit, id) < previous) next = max(next, key_of(logit, id));
    });
    previous = greatest_key(next);
    int id = id_of(previous);
    if (threadIdx.x == 0) choice.top[i] = previous ? Scored{id, row.x[id] - row.peak - log_total} : Scored{NoToken, 0};
  }
}

// Makes the row a copy that has the bias, the penalties and the bans.
DEVICE void adjust(Row& row, const Draw& d, const u8* lists, float* copy) {
  row.each(0, row.size, [&](float logit, int id) { copy[id] = logit; });
  auto exists = [&](i64 id) { return id >= 0 && id < row.size; };
  d.bias.each(lists, [&](Scored bias) {
    if (exists(bias.id)) copy[bias.id] = fminf(copy[bias.id] + bias.value, LargestFloat);
  });
  d.seen.each(lists, [&](Counted seen) {
    if (!exists(seen.id)) return;
    double logit = copy[seen.id];
    logit = logit > 0 ? logit / d.repetition : logit * d.repetition;
    if (seen.count > 0) logit -= d.presence + seen.count * d.frequency;
    copy[seen.id] = fminf(logit, LargestFloat);
  });
  d.banned.each(lists, [&](i64 id) {
    if (exists(id)) copy[id] = -infinity();
  });
  __syncthreads();
  row.x = copy;
  row.find_peak();
}

// A token's weight is in proportion to its probability, and that of the likeliest is 1. The filters raise two bars.
struct Weight {
  float peak, coldness;
  u64 least_key;
  float lightest;

  DEVICE float operator()(float logit, int id) const {
    float weight = expf((logit - peak) * coldness);
    return weight >= lightest && key_of(logit, id) >= least_key ? weight : 0;
  }
};

// Returns the id at which the running sum of the weights passes a share of their total.
DEVICE int locate(const Row& row, const Weight& weight, double share) {
  double point = share * row.sum(0, row.size, weight);
  int low = 0, high = row.size;
  while (high - low > 1) {
    int middle = low + (high - low) / 2;
    float mass = row.sum(low, middle, weight);
    if (point < mass)
      high = middle;
    else
      low = middle, point -= mass;
  }
  return low;
}

DEVICE int draw(Row& row, const Draw& d) {
  Weight weight = {row.peak, fmaxf(1 / d.temperature, 1e-38f), 0, 0};
  auto candidates_weight = [&] {
    float total = 0;
    row.each_candidate([&](float logit, int id) { total += weight(logit, id); });
    return across_block(total, Plus());
  };
  bool limited = d.top_k > 0 && d.top_k < row.size;
  if (limited) {
    row.gather_top(d.top_k);
    weight.least_key = row.edge(d.top_k, [](float, int) { return 1.0f; });
    if (!d.sorted) weight.least_key &= ~0ull << 32;
  }
  if (d.top_p < 1) {
    float total = limited ? candidates_weight() : row.sum(0, row.size, weight);
    // The tokens that are lighter than this could not fill the tail that top-p cuts off even all together.
    float negligible = fminf((float)(1 - d.top_p) * total / row.size, 1);
    if (!limited) row.gather([&](float logit, int id) { return weight(logit, id) >= negligible; });
    int last = id_of(row.edge(d.top_p * total, weight));
    weight.lightest = weight(row.x[last], last);
  }
  weight.lightest = fmaxf(weight.lightest, d.min_p);
  int id = limited && d.sorted ? id_of(row.edge(d.point * candidates_weight(), weight)) : locate(row, weight, d.point);
  return weight(row.x[id], id) > 0 ? id : id_of(row.best);  // Rounding may leave the point just past the end.
}

KERNEL(sample, SampleArgs, 512) {
  const Draw& d = a.draws[blockIdx.x];
  if (!d.wanted) return;
  Choice& choice = a.choices[blockIdx.x];
  const float* logits = a.logits + blockIdx.x * a.vocabulary;
  Row row = {logits, (int)a.vocabulary, a.candidates + blockIdx.x * a.padded + threadIdx.x};
  row.find_peak();
  Scored token = {NotFinite, 0};
  if (float peak = row.peak; is_finite(peak)) {
    float log_total = d.log_probs ? logf(row.sum(0, row.size, [&](float logit, int) { return expf(logit - peak); })) : 0;
    if (d.top > 0) report_top(row, d.top, log_total, choice);
    if (d.bias.length + d.seen.length + d.banned.length > 0) adjust(row, d, a.lists, a.adjusted + blockIdx.x * a.vocabulary);
    token.id = !is_finite(row.peak) ? NoToken : d.temperature > 0 ? draw(row, d) : id_of(row.best);
    if (d.log_probs && token.id >= 0) token.value = logits[token.id] - peak - log_total;
  }
  if (threadIdx.x == 0) choice.token = token;
}
