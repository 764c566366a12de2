// cvt, between integers, f32 and f64.
#include <stdio.h>

#include <limits>

#include "lanewise.h"

namespace sim {
namespace {

// These round as MXCSR says.
inline float to_whole(float x) { return __builtin_nearbyintf(x); }
inline double to_whole(double x) { return __builtin_nearbyint(x); }

// A float out of range gives the nearest integer. NaN gives 0, or the sign bit if either type has 64 bits.
template <class To, class From>
inline To saturate(From x) {
  using Limits = std::numeric_limits<To>;
  if (x != x) return bits<To> == 64 || bits<From> == 64 ? To(1) << (bits<To> - 1) : 0;
  constexpr From beyond = From(Limits::max() / 2 + 1) * 2;
  return x <= From(Limits::min()) ? Limits::min() : x >= beyond ? Limits::max() : To(x);
}

template <class To, class From>
void define_conversion() {
  constexpr bool from_float = std::is_floating_point_v<From>, to_float = std::is_floating_point_v<To>;
  char types[16];
  snprintf(types, sizeof types, "%s.%s", name<To>, name<From>);
  if constexpr (std::is_same_v<To, From> && from_float)
    define_rounding(lanewise([](From x) { return to_whole(x); }), "cvt", types, "i");
  else if constexpr (from_float && !to_float)
    define_rounding(lanewise([](From x) { return saturate<To>(to_whole(x)); }), "cvt", types, "i");
  else if constexpr (to_float && !(from_float && bits<To> > bits<From>))
    define_rounding(lanewise([](From x) { return To(x); }), "cvt", types);
  else
    define(lanewise([](From x) { return To(x); }), "cvt.%s", types);
}

template <class To, class... From>
void define_to() { (define_conversion<To, From>(), ...); }

template <class... T>
void define_among() { (define_to<T, T...>(), ...); }

[[gnu::constructor]] void define_conversions() {
  define_among<u8, s8, u16, s16, u32, s32, u64, s64, float, double>();
  define_flushing(lanewise([](float x) { return x > 0 ? least(x, 1.f) : 0.f; }), "cvt", "sat.f32.f32");
}

}  // namespace
}  // namespace sim
