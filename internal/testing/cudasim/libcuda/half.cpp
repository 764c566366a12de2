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

template <class Half>
u32 on_pairs(auto f, auto... pairs) {
  return round_once<Half>(f(double(Half::widen(pairs))...)) | round_once<Half>(f(double(Half::widen(pairs >> 16))...)) << 16;
}

template <class Half>
void define_half() {
  auto type = Half::name;
  define(lanewise([](u16 x) { return Half::widen(x); }), "cvt.f32.%s", type);
  define(lanewise([](float x) { return Half::round(x); }), "cvt.rn.%s.f32", type);
  define(lanewise([](float high, float low) -> u32 { return Half::round(high) << 16 | Half::round(low); }), "cvt.rn.%sx2.f32", type);

  // A single value is the low half of a pair, whose high half nothing reads.
  for (auto pair : {"", "x2"}) {
    define(lanewise([](u32 a, u32 b, u32 c) {
      return on_pairs<Half>([](double x, double y, double z) { return x * y + z; }, a, b, c);
    }), "fma.rn.%s%s", type, pair);
    for (auto mode : {"", ".rn"}) {
      define(lanewise([](u32 a, u32 b) { return on_pairs<Half>([](double x, double y) { return x + y; }, a, b); }), "add%s.%s%s", mode, type, pair);
      define(lanewise([](u32 a, u32 b) { return on_pairs<Half>([](double x, double y) { return x - y; }, a, b); }), "sub%s.%s%s", mode, type, pair);
      define(lanewise([](u32 a, u32 b) { return on_pairs<Half>([](double x, double y) { return x * y; }, a, b); }), "mul%s.%s%s", mode, type, pair);
    }
  }
}

[[gnu::constructor]] void define_halves() {
  define_half<F16>();
  define_half<BF16>();
}

}  // namespace
}  // namespace sim
