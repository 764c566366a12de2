// Writing the pages of keys and values.
#include "pages.cuh"
#include "rope.cuh"
#include "threads.cuh"

struct Place {
  u8* page;
  i64 position;
};

struct StoreArgs {
  RopeArgs keys;        // without pairs or dst if they are stored as they are
  RopeArgs queries;     // which are only rotated; all zero if there are none
  const float* values;  // [rows, heads, dim]
  const Place* places;  // [rows]
  Pages pages;
};

// Stores element d of a head, where element(j) gives any of them.
template <class F>
DEVICE void store(const StoreArgs& a, bool is_value, u32 head, u32 d, float x, F element) {
  const Pages& pages = a.pages;
  Place place = a.places[blockIdx.x];
  u32 at = (is_value ? pages.value(head, place.position, d / 8) : pages.key(head, place.position, d / 8)) + d % 8;
  if (pages.type != Q8_0) return store_float(place.page, pages.type, at, x);
  u32 largest = 0;  // As integers, magnitudes keep their order and a NaN beats them all.
  for (int j = 0; j < a.keys.dim; j++) largest = max(largest, __float_as_uint(element(j)) & 0x7fffffff);
  float peak = __uint_as_float(largest);
  place.page[at] = __float_as_uint(x * (127 / fmaxf(peak, 1e-30f)) + (8388608 + 128));  // The sum's last bit counts one.
  if (d == 0) ((float*)place.page)[pages.scale(is_value, head, place.position)] = peak / 127;
}

// The grid is [rows, elements of a row]: those of the padded key heads, and then those of the queries.
KERNEL(store_kv, StoreArgs, MapThreads) {
  const RopeArgs &keys = a.keys, &queries = a.queries;
  u32 row = blockIdx.x, padded = 8 * a.pages.chunks, i = blockIdx.y * MapThreads + threadIdx.x;
  u32 head = i / padded, d = i % padded;
  if (head >= keys.heads) {
    u32 column = i - keys.heads * padded, columns = queries.heads * queries.dim;
    i64 at = (i64)row * columns + column;
    if (column < columns) queries.dst[at] = queries.rotated(at, row, column % (u32)queries.dim);
    return;
  }
  i64 start = (row * keys.heads + head) * keys.dim;
  auto key_at = [&](int j) { return keys.rotated(start + j, row, j); };
  auto value_at = [&](int j) { return a.values[start + j]; };
  bool exists = d < keys.dim;
  float key = exists ? key_at(d) : 0, value = exists ? value_at(d) : 0;
  if (exists && keys.dst) keys.dst[start + d] = key;
  store(a, false, head, d, key, key_at);
  store(a, true, head, d, value, value_at);
}

struct CopyPageArgs {
  uint4* const* pages;  // to, and from
  i64 size;
};

KERNEL(copy_page, CopyPageArgs, MapThreads) {
  if (item() < a.size / 16) a.pages[0][item()] = a.pages[1][item()];
}
