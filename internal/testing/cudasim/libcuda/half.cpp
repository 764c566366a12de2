// f16 and bf16: conversions, and arithmetic on pairs.
#include <immintrin.h>

#include <initializer_list>

#include "lanewise.h"

namespace sim {
namespace {

constexpr u16 nan = 0x7fff;

struct F16 {
  static constexpr auto name = "f16";
  static constexpr int precision = 11, least_exponent = -14;
  static float widen(u16 x) { return _cvtsh_ss(x); }
  static u16 round(float x) { return x != x ? nan : _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT); }
};

struct BF16 {
  static constexpr auto name = "bf16";
  static constexpr int precision = 8, least_exponent = -126;
  static float widen(u16 x) { return from_word<float>(u32(x) << 16); }
  static u16 round(float x) {
    u32 word = to_word(x);
    return x != x ? nan : (word + 0x7fff + (word >> 16 & 1)) >> 16;
  }
};

// round_once rounds from f64 with no rounding to f32 on the way. Adding and taking away `large` drops the low bits.
template <class Half>
u16 round_once(double x) {
  if (!__builtin_isfinite(x)) return Half::round(x);
  u64 exponent = greatest<u64>(to_word(x) >> 52 & 0x7ff, 1023 + Half::least_exponent);
  double large = from_word<double>((exponent + 53 - Half::precision) << 52);
  return Half::round(__builtin_copysign(__builtin_fabs(x) + large - large, x));
}

// A single value is the low half of a pair, whose high half nothing reads.
template <class Half, class... Pairs, class F>
void define_on_pairs(const char* stem, F) {
  auto operation = lanewise([](Pairs... pairs) -> u32 {
    auto half = [&](int shift) { return round_once<Half>(F()(Half::widen(pairs >> shift)...)); };
    return half(0) | half(16) << 16;
  });
  for (auto pair : {"", "x2"}) define(operation, "%s.%s%s", stem, Half::name, pair);
}

template <class Half>
void define_half() {
  define(lanewise([](u16 x) { return Half::widen(x); }), "cvt.f32.%s", Half::name);
  define(lanewise([](float x) { return Half::round(x); }), "cvt.rn.%s.f32", Half::name);
  auto pack = [](float high, float low) -> u32 { return Half::round(high) << 16 | Half::round(low); };
  define(lanewise(pack), "cvt.rn.%sx2.f32", Half::name);

  define_on_pairs<Half, u32, u32, u32>("fma.rn", [](double x, double y, double z) { return x * y + z; });
  for (auto stem : {"add", "add.rn"}) define_on_pairs<Half, u32, u32>(stem, [](double x, double y) { return x + y; });
  for (auto stem : {"sub", "sub.rn"}) define_on_pairs<Half, u32, u32>(stem, [](double x, double y) { return x - y; });
  for (auto stem : {"mul", "mul.rn"}) define_on_pairs<Half, u32, u32>(stem, [](double x, double y) { return x * y; });
}

[[gnu::constructor]] void define_halves() {
  define_half<F16>();
  define_half<BF16>();
}

}  // namespace
}  // namespace sim
