// The instructions that touch memory.
#include <string.h>

#include <vector>

#include "lanewise.h"
#include "spaces.h"

namespace sim {
namespace {

const struct { const char* name; Space space; } spaces[] = {
    {"", Generic}, {".global", Global}, {".const", Global}, {".shared", Shared}, {".local", Local}, {".param", Param}};

// Calls f(lane, bytes) for each of some lanes, with the bytes that operand i addresses there.
inline void for_addresses(const Warp& warp, u32 lanes, const Instruction& in, int i, u32 size, Access access, auto f) {
  const u64 *addresses = warp.operand<u64>(in, i), offset = in.offset;
  auto loop = [=, first = 32 * warp.index](Space space) __attribute__((always_inline)) {
    for (u32 rest = lanes; rest; rest &= rest - 1) {
      int lane = __builtin_ctz(rest);
      f(lane, locate(space, addresses[lane] + offset, size, access, first + lane));
    }
  };
  // The common spaces get loops of their own.
  if (in.operation.space == Global) loop(Global);
  else if (in.operation.space == Shared) loop(Shared);
  else loop(in.operation.space);
}

// The same for one lane, in less code.
[[gnu::noinline]] char* locate_operand(const Warp& warp, const Instruction& in, int i, int lane, u32 size, Access access) {
  return locate(in.operation.space, warp.operand<u64>(in, i)[lane] + in.offset, size, access, warp.index * 32 + lane);
}

// Whether all lanes read the same bytes of global or param space, as they often do.
inline bool is_uniform(const Warp& warp, const Instruction& in, int i) {
  if (in.operation.space != Param && in.operation.space != Global) return false;
  u64 *addresses = warp.operand<u64>(in, i), differences = 0;
  for (int lane = 0; lane < 32; lane++) differences |= addresses[lane] ^ addresses[0];
  return differences == 0;
}

template <class T, int Count>
void load(Warp& warp, const Instruction& in) {
  Word<T> values[Count][32];
  if (is_uniform(warp, in, Count)) {
    // Two readers are enough for any lane's write to be a race.
    if (in.operation.space == Global) locate_operand(warp, in, Count, 31 - __builtin_clz(warp.active), sizeof(T) * Count, Read);
    auto p = (const T*)locate_operand(warp, in, Count, __builtin_ctz(warp.active), sizeof(T) * Count, Read);
    for (int i = 0; i < Count; i++)
      for (int lane = 0; lane < 32; lane++) values[i][lane] = p[i];
  } else {
    for_addresses(warp, warp.active, in, Count, sizeof(T) * Count, Read, [&](int lane, char* p) {
#pragma GCC unroll 4
      for (int i = 0; i < Count; i++) values[i][lane] = ((T*)p)[i];
    });
  }
  for (int i = 0; i < Count; i++) warp.write(in, i, values[i]);
}

template <class T, int Count>
void store(Warp& warp, const Instruction& in) {
  const Word<T>* values[Count];
  for (int i = 0; i < Count; i++) values[i] = warp.operand<Word<T>>(in, 1 + i);
  for_addresses(warp, warp.active, in, 0, sizeof(T) * Count, Store, [=](int lane, char* p) {
    if (contested) [[unlikely]] {
      contested = false;
      for (int i = 0; i < Count; i++)
        if (((T*)p)[i] != T(values[i][lane])) fail(LaunchFailed, "a race with a write of another value");
    }
#pragma GCC unroll 4
    for (int i = 0; i < Count; i++) ((T*)p)[i] = values[i][lane];
  });
}

// T is unsigned.
template <class T, int Count>
void define_vector(const char* vector) {
  constexpr u16 wide = bits<T> == 64 ? (1 << Count) - 1 : 0;
  for (auto [name, space] : spaces)
    for (char kind : {'u', 's', 'b', 'f'}) {
      Operation ld = {load<T, Count>, Count + 1, wide | 1 << Count}, st = {store<T, Count>, Count + 1, wide << 1 | 1};
      if constexpr (bits<T> < 32)
        if (kind == 's') ld.run = load<std::make_signed_t<T>, Count>;
      ld.space = st.space = space;
      define(ld, "ld%s%s.%c%d", name, vector, kind, bits<T>);
      define(st, "st%s%s.%c%d", name, vector, kind, bits<T>);
    }
}

template <class T>
void define_accesses() {
  define_vector<T, 1>("");
  define_vector<T, 2>(".v2");
  if constexpr (bits<T> < 64) define_vector<T, 4>(".v4");
}

// atom returns the old value, and red does not. Lanes take turns, so nothing comes between a read and its write.
template <class T, class F, bool Returns>
void update(Warp& warp, const Instruction& in) {
  warp.for_active([&](int lane) {
    auto p = (T*)locate_operand(warp, in, Returns, lane, sizeof(T), Atomic);
    auto source = [&](int i) { return from_word<T>(warp.operand<Word<T>>(in, Returns + i)[lane]); };
    T old = *p;
    if constexpr (std::is_invocable_v<F, T, T>) *p = F()(old, source(1));
    else *p = F()(old, source(1), source(2));
    if (Returns) warp.operand<Word<T>>(in, 0)[lane] = __builtin_bit_cast(Word<T>, old);
  });
}

template <class T, class F>
void define_atomic(const char* stem, char kind, F) {
  constexpr int sources = std::is_invocable_v<F, T, T> ? 1 : 2;
  constexpr u16 wide = bits<T> == 64 ? (2 << sources) - 1 : 1;
  for (auto [name, space] : spaces) {
    Operation atom = {update<T, F, true>, 2 + sources, wide << 1 | (bits<T> == 64)};
    Operation red = {update<T, F, false>, 1 + sources, wide};
    atom.space = red.space = space;
    define(atom, "atom%s.%s.%c%d", name, stem, kind, bits<T>);
    define(red, "red%s.%s.%c%d", name, stem, kind, bits<T>);
  }
}

template <class T, class Float>
void define_atomics() {
  using Signed = std::make_signed_t<T>;
  for (char kind : {'u', 's'}) define_atomic<T>("add", kind, [](T old, T x) { return old + x; });
  define_atomic<Float>("add", 'f', [](Float old, Float x) { return old + x; });
  define_atomic<T>("min", 'u', [](T old, T x) { return least(old, x); });
  define_atomic<T>("max", 'u', [](T old, T x) { return greatest(old, x); });
  define_atomic<Signed>("min", 's', [](Signed old, Signed x) { return least(old, x); });
  define_atomic<Signed>("max", 's', [](Signed old, Signed x) { return greatest(old, x); });
  define_atomic<T>("inc", 'u', [](T old, T x) { return old >= x ? 0 : old + 1; });
  define_atomic<T>("and", 'b', [](T old, T x) { return old & x; });
  define_atomic<T>("or", 'b', [](T old, T x) { return old | x; });
  define_atomic<T>("xor", 'b', [](T old, T x) { return old ^ x; });
  define_atomic<T>("exch", 'b', [](T, T x) { return x; });
  define_atomic<T>("cas", 'b', [](T old, T expected, T x) { return old == expected ? x : old; });
}

// ldmatrix: eight lanes give the rows of each 8x8 matrix, and four lanes receive each row, or each column.
template <int Count, bool Transposed>
void load_matrices(Warp& warp, const Instruction& in) {
  u16 matrices[Count][8][8], transposed[8][8];
  for_addresses(warp, all_lanes >> (32 - 8 * Count), in, Count, 16, Read, [&](int lane, char* row) {
    memcpy(matrices[lane / 8][lane % 8], row, 16);
  });
  for (int i = 0; i < Count; i++) {
    for (int j = 0; Transposed && j < 64; j++) transposed[j / 8][j % 8] = matrices[i][j % 8][j / 8];
    memcpy(warp.operand(in, i), Transposed ? transposed : matrices[i], sizeof(Slot));
  }
}

template <int Count>
void define_matrices() {
  Operation operation = {load_matrices<Count, false>, Count + 1, 1 << Count, WholeWarp, ToNearest, Shared};
  define(operation, "ldmatrix.sync.aligned.m8n8.x%d.shared.b16", Count);
  operation.run = load_matrices<Count, true>;
  define(operation, "ldmatrix.sync.aligned.m8n8.x%d.trans.shared.b16", Count);
}

// Copy is a cp.async that has not been waited for. Its destination is poison, which is all that the hardware promises.
struct Copy {
  u64 to;
  const char* from;
  u32 size, present;  // the bytes after those present are zeros
  int group;
};

struct Queue {
  std::vector<Copy> copies;
  int groups;  // committed so far
} queues[1024];

void start_copy(Warp& warp, const Instruction& in) {
  warp.for_active([&](int lane) {
    Thread thread = warp.index * 32 + lane;
    u32 size = warp.operand(in, 2)[lane], present = warp.operand(in, in.operation.operands - 1)[lane];
    if (present > size) fail(IllegalInstruction, "cp.async of more bytes than its size");
    u64 to = warp.operand<u64>(in, 0)[lane] + in.offset;
    memset(locate(Shared, to, size, Write, thread), 0xff, size);
    const char* from = locate(Global, warp.operand<u64>(in, 1)[lane], size, present ? Read : Probe, thread);
    queues[thread].copies.push_back({to, from, size, present, queues[thread].groups});
  });
}

void commit_copies(Warp& warp, const Instruction&) {
  warp.for_active([&](int lane) { queues[warp.index * 32 + lane].groups++; });
}

void finish_copies(const Warp& warp, int pending) {
  warp.for_active([&](int lane) {
    Thread thread = warp.index * 32 + lane;
    auto& [copies, groups] = queues[thread];
    auto copy = copies.begin();
    for (; copy != copies.end() && copy->group < groups - pending; ++copy) {
      char* to = locate(Shared, copy->to, copy->size, Write, thread);
      memcpy(to, copy->from, copy->present);
      memset(to + copy->present, 0, copy->size - copy->present);
    }
    copies.erase(copies.begin(), copy);
  });
}

// A GPU lets a prefetch stray. Here it must be within a buffer, as any other access.
void prefetch(Warp& warp, const Instruction& in) {
  warp.for_active([&](int lane) { *(volatile char*)locate_operand(warp, in, 0, lane, 1, Probe); });
}

template <Space space>
void define_window(const char* name) {
  constexpr u64 window = space == Global ? 0 : u64(space) << space_shift;
  define(lanewise([](u64 address) { return address + window; }), "cvta.%s.u64", name);
  define(lanewise([](u64 address) { return address - window; }), "cvta.to.%s.u64", name);
}

[[gnu::constructor]] void define_memory() {
  define_accesses<u8>();
  define_accesses<u16>();
  define_accesses<u32>();
  define_accesses<u64>();
  define_atomics<u32, float>();
  define_atomics<u64, double>();
  define_matrices<1>();
  define_matrices<2>();
  define_matrices<4>();
  define_window<Global>("global");
  define_window<Global>("const");
  define_window<Shared>("shared");
  define_window<Local>("local");
  define_window<Param>("param");

  for (int operands : {3, 4}) define({start_copy, operands, 3}, "cp.async.shared.global");
  define({commit_copies, 0}, "cp.async.commit_group");
  define({[](Warp& warp, const Instruction& in) { finish_copies(warp, *warp.operand(in, 0)); }, 1}, "cp.async.wait_group");
  define({[](Warp& warp, const Instruction&) { finish_copies(warp, -1); }, 0}, "cp.async.wait_all");
  for (auto cache : {"L1", "L2"}) define({prefetch, 1, 1, Straight, ToNearest, Global}, "prefetch.global.%s", cache);
  for (auto fence : {"membar.gl", "membar.sys", "fence.acq_rel.gpu", "fence.sc.gpu"})
    define({[](Warp&, const Instruction&) { timeline.pass_fence(); }, 0}, "%s", fence);
}

}  // namespace

void forget_copies(const Warp& warp) {
  for (int lane = 0; lane < 32; lane++) queues[warp.index * 32 + lane].copies.clear();
}

}  // namespace sim
