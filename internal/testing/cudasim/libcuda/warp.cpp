// A warp's registers, and the instructions by which its lanes share values.
#include <immintrin.h>

#include <initializer_list>

#include "lanewise.h"

namespace sim {

void Warp::blend(u32* __restrict to, const u32* from) const {
  for (u32 lane = 0, mask = active; lane < 32; lane++) to[lane] ^= (to[lane] ^ from[lane]) & -(mask >> lane & 1);
}

void Warp::blend(u64* __restrict to, const u64* from) const {
  for (u64 lane = 0, mask = active; lane < 32; lane++) to[lane] ^= (to[lane] ^ from[lane]) & -(mask >> lane & 1);
}

u32 Warp::where(const Instruction& in, int i) const {
  auto predicates = operand<__m256i>(in, i);
  u32 lanes = 0;
  for (int j = 0; j < 4; j++) lanes |= u32(_mm256_movemask_ps((__m256)_mm256_slli_epi32(predicates[j], 31))) << 8 * j;
  return lanes & active;
}

namespace {

// Gives every active lane f(lane).
void write_each(Warp& warp, const Instruction& in, auto f) {
  u32 results[32];
  for (int lane = 0; lane < 32; lane++) results[lane] = f(lane);
  warp.write(in, 0, results);
}

// Reading from a lane that takes no part gives poison.
template <class Source>
void shuffle(Warp& warp, const Instruction& in) {
  u32 *values = warp.operand(in, 2), *b = warp.operand(in, 3), *c = warp.operand(in, 4), *members = warp.operand(in, 5);
  u32 sources[32], in_range[32];
  for (int lane = 0; lane < 32; lane++) {
    int segment = c[lane] >> 8 & 31, first = lane & segment, limit = first | (c[lane] & 31 & ~segment);
    auto [source, valid] = Source()(lane, b[lane] & 31, segment, limit);
    in_range[lane] = valid, sources[lane] = valid ? source : lane;
  }
  write_each(warp, in, [&](int lane) { return values[sources[lane]] | ((members[lane] >> sources[lane] & 1) - 1); });
  warp.write(in, 1, in_range);
}

struct Pick { int lane, valid; };

template <class Source>
void define_shuffle(const char* mode, Source) { define({shuffle<Source>, 6, 0, Members}, "shfl.sync.%s.b32", mode); }

template <class F>
void define_vote(const char* mode, F) {
  auto vote = [](Warp& warp, const Instruction& in) {
    u32 ayes = warp.where(in, 1), *members = warp.operand(in, 2);
    write_each(warp, in, [&](int lane) { return F()(ayes & members[lane], members[lane]); });
  };
  define({vote, 3, 0, Members}, "vote.sync.%s", mode);
}

template <class F>
void define_reduction(const char* mode, F) {
  auto reduce = [](Warp& warp, const Instruction& in) {
    u32 *values = warp.operand(in, 1), *members = warp.operand(in, 2);
    write_each(warp, in, [&](int lane) {
      u32 result = values[lane];
      for (u32 rest = members[lane] & ~(1u << lane); rest; rest &= rest - 1) result = F()(result, values[__builtin_ctz(rest)]);
      return result;
    });
  };
  define({reduce, 3, 0, Members}, "redux.sync.%s", mode);
}

void match(Warp& warp, const Instruction& in) {
  u32 *values = warp.operand(in, 1), *members = warp.operand(in, 2);
  write_each(warp, in, [&](int lane) {
    u32 same = 0;
    for (int other = 0; other < 32; other++) same |= u32(values[other] == values[lane]) << other;
    return same & members[lane];
  });
}

void read_active(Warp& warp, const Instruction& in) {
  write_each(warp, in, [&](int) { return warp.active; });
}

[[gnu::constructor]] void define_exchanges() {
  define_shuffle("up", [](int lane, int b, int, int limit) { return Pick{lane - b, lane - b >= limit}; });
  define_shuffle("down", [](int lane, int b, int, int limit) { return Pick{lane + b, lane + b <= limit}; });
  define_shuffle("bfly", [](int lane, int b, int, int limit) { return Pick{lane ^ b, (lane ^ b) <= limit}; });
  define_shuffle("idx", [](int lane, int b, int segment, int limit) {
    int source = (lane & segment) | (b & ~segment);
    return Pick{source, source <= limit};
  });

  define_vote("ballot.b32", [](u32 ayes, u32) { return ayes; });
  define_vote("any.pred", [](u32 ayes, u32) { return ayes != 0; });
  define_vote("all.pred", [](u32 ayes, u32 members) { return ayes == members; });
  define_vote("uni.pred", [](u32 ayes, u32 members) { return ayes == 0 || ayes == members; });

  for (auto mode : {"add.u32", "add.s32"}) define_reduction(mode, [](u32 a, u32 b) { return a + b; });
  define_reduction("min.u32", [](u32 a, u32 b) { return least(a, b); });
  define_reduction("max.u32", [](u32 a, u32 b) { return greatest(a, b); });
  define_reduction("min.s32", [](s32 a, s32 b) { return least(a, b); });
  define_reduction("max.s32", [](s32 a, s32 b) { return greatest(a, b); });
  define_reduction("and.b32", [](u32 a, u32 b) { return a & b; });
  define_reduction("or.b32", [](u32 a, u32 b) { return a | b; });
  define_reduction("xor.b32", [](u32 a, u32 b) { return a ^ b; });

  define({match, 3, 0, Members}, "match.any.sync.b32");
  define({read_active, 1}, "activemask.b32");
}

}  // namespace
}  // namespace sim
