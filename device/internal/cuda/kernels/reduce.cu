// Reductions and scans along the middle dimension of [outer, n, inner]. A long dimension is cut into slices, whose
// results are folded by a later launch, so the order of the arithmetic never varies.
#include "strided.cuh"
#include "threads.cuh"

// The values are those of package backend, where ArgMin and ArgMax are Min and Max with positions.
enum ReduceOp { Sum, Prod, Min, Max };

// The result of folding some elements: for Min and Max, the extreme and where it is.
template <class T>
struct Fold {
  T value;
  i64 position;  // -1 if no element has been folded
};

template <class T>
DEVICE Fold<T> exchange(Fold<T> x, int bits) { return {exchange(x.value, bits), exchange(x.position, bits)}; }

// Where to keep folds: either array may be null.
struct Folds {
  void* values;
  i64* positions;

  template <class T>
  DEVICE void store(i64 i, Fold<T> f) const {
    if (values) ((T*)values)[i] = f.value;
    if (positions) positions[i] = f.position;
  }
};

struct FoldArgs {
  Folds dst;     // [outer, slices, inner], or for a scan [outer, n, inner]
  Folds totals;  // for a scan, the reduction of each slice
  Operand x;
  const i64* x_positions;  // if x is itself the folds of slices
  i64 outer, n, inner, slices, slice_length, op, prefer_last;

  template <class T>
  DEVICE Fold<T> operator()(Fold<T> f, Fold<T> g) const {
    if (f.position < 0 || g.position < 0) return f.position < 0 ? g : f;
    if (op <= Prod) return {op == Sum ? f.value + g.value : f.value * g.value, 0};
    bool f_nan = f.value != f.value, g_nan = g.value != g.value;
    if (f_nan != g_nan) return f_nan ? f : g;
    if (f_nan || f.value == g.value) return (f.position > g.position) == prefer_last ? f : g;
    return (f.value < g.value) == (op == Min) ? f : g;
  }
};

// One slice of one line of x.
struct Slice {
  i64 line, number;  // the line is where its first element is
  i64 begin, end;

  DEVICE Slice(const FoldArgs& a, i64 i) : line(i / a.inner / a.slices * a.n * a.inner + i % a.inner), number(i / a.inner % a.slices) {
    begin = number * a.slice_length, end = min(a.n, begin + a.slice_length);
  }

  template <class T>
  DEVICE Fold<T> element(const FoldArgs& a, i64 j) const {
    Fold<T> f = {0, a.x_positions ? a.x_positions[line + j * a.inner] : j};
    a.x.load(line + j * a.inner, f.value);
    return f;
  }
};

// A block takes a slice whose elements are neighbours.
template <class T>
DEVICE void reduce_by_block(const FoldArgs& a) {
  Slice s(a, blockIdx.x);
  Fold<T> f = {0, -1};
  for (i64 j = s.begin + threadIdx.x; j < s.end; j += blockDim.x) f = a(f, s.element<T>(a, j));
  f = across_block(f, [&](Fold<T> x, Fold<T> y) { return a(x, y); });
  if (threadIdx.x == 0) a.dst.store(blockIdx.x, f);
}

// A thread takes a slice.
template <class T>
DEVICE void reduce_by_thread(const FoldArgs& a) {
  if (item() >= a.outer * a.slices * a.inner) return;
  Slice s(a, item());
  Fold<T> f = {0, -1};
  for (i64 j = s.begin; j < s.end; j++) f = a(f, s.element<T>(a, j));
  a.dst.store(item(), f);
}

template <class T>
DEVICE void scan(const FoldArgs& a) {
  if (item() >= a.outer * a.slices * a.inner) return;
  Slice s(a, item());
  Fold<T> f = {0, -1};
  for (i64 i = item() - s.number * a.inner; i < item(); i += a.inner) f = a(f, Fold<T>{((T*)a.totals.values)[i], a.totals.positions[i]});
  for (i64 j = s.begin; j < s.end; j++) a.dst.store(s.line + j * a.inner, f = a(f, s.element<T>(a, j)));
}

KERNEL(reduce_by_block_f32, FoldArgs, 256) { reduce_by_block<float>(a); }
KERNEL(reduce_by_block_i64, FoldArgs, 256) { reduce_by_block<i64>(a); }
KERNEL(reduce_by_thread_f32, FoldArgs, MapThreads) { reduce_by_thread<float>(a); }
KERNEL(reduce_by_thread_i64, FoldArgs, MapThreads) { reduce_by_thread<i64>(a); }
KERNEL(scan_f32, FoldArgs, MapThreads) { scan<float>(a); }
KERNEL(scan_i64, FoldArgs, MapThreads) { scan<i64>(a); }
