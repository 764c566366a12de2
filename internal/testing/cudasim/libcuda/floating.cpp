// Arithmetic in f32 and f64. A product and a sum that ptxas may fuse are rounded apart, and the approximate
// instructions are as good as the C library's functions, which is better than a GPU's.
#include <stdio.h>

#include <initializer_list>

#include "lanewise.h"

namespace sim {

void define_flushing(Operation operation, const char* stem, const char* types) {
  define(operation, "%s.%s", stem, types);
  operation.mxcsr |= FlushToZero;
  define(operation, "%s.ftz.%s", stem, types);
}

void define_rounding(Operation operation, const char* stem, const char* types, const char* after) {
  const struct { const char* name; u16 mxcsr; } modes[] = {{"rn", ToNearest}, {"rz", ToZero}, {"rm", Down}, {"rp", Up}};
  for (auto mode : modes) {
    char rounded[32];
    snprintf(rounded, sizeof rounded, "%s.%s%s", stem, mode.name, after);
    operation.mxcsr = mode.mxcsr;
    define_flushing(operation, rounded, types);
  }
}

namespace {

inline float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
inline float root(float a) { return __builtin_sqrtf(a); }
inline double root(double a) { return __builtin_sqrt(a); }

// A NaN loses to a number, and -0 is less than +0.
template <class T, bool Max>
inline T extreme(T a, T b) {
  Word<T> x = __builtin_bit_cast(Word<T>, a), y = __builtin_bit_cast(Word<T>, b);
  T tie = from_word<T>(Max ? x & y : x | y);
  return a == b ? tie : ((Max ? a > b : a < b) | (b != b)) ? a : b;
}

template <class T>
void define_arithmetic() {
  using Bits = Word<T>;
  constexpr Bits sign = Bits(1) << (bits<T> - 1);
  auto type = name<T>;
  const struct { const char* stem; Operation operation; } rounded_by_default[] = {
      {"add", lanewise([](T a, T b) { return a + b; })},
      {"sub", lanewise([](T a, T b) { return a - b; })},
      {"mul", lanewise([](T a, T b) { return a * b; })},
  };
  for (auto [stem, operation] : rounded_by_default) {
    define_flushing(operation, stem, type);
    define_rounding(operation, stem, type);
  }
  define_rounding(lanewise([](T a, T b, T c) { return fused(a, b, c); }), "fma", type);

  auto quotient = lanewise([](T a, T b) { return a / b; });
  auto reciprocal = lanewise([](T a) { return 1 / a; }), square_root = lanewise([](T a) { return root(a); });
  define_rounding(quotient, "div", type);
  define_flushing(quotient, "div.full", type);
  define_rounding(reciprocal, "rcp", type);
  define_flushing(reciprocal, "rcp.approx", type);
  define_rounding(square_root, "sqrt", type);
  define_flushing(square_root, "sqrt.approx", type);
  define_flushing(lanewise([](T a) { return 1 / root(a); }), "rsqrt.approx", type);

  define(lanewise([](Bits a) { return a ^ sign; }), "neg.%s", type);
  define(lanewise([](Bits a) { return a & ~sign; }), "abs.%s", type);
  define(lanewise([](Bits from, Bits to) { return (from & sign) | (to & ~sign); }), "copysign.%s", type);
  define(lanewise([](T a, T b) { return extreme<T, false>(a, b); }), "min.%s", type);
  define(lanewise([](T a, T b) { return extreme<T, true>(a, b); }), "max.%s", type);
}

// A name that ends in u also holds if an operand is NaN.
template <class T>
void define_comparisons() {
  auto type = name<T>;
  define_flushing(lanewise([](T a, T b) -> Predicate { return a == b; }), "setp.eq", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return (a < b) | (a > b); }), "setp.ne", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return a < b; }), "setp.lt", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return a <= b; }), "setp.le", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return a > b; }), "setp.gt", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return a >= b; }), "setp.ge", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return !((a < b) | (a > b)); }), "setp.equ", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return a != b; }), "setp.neu", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return !(a >= b); }), "setp.ltu", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return !(a > b); }), "setp.leu", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return !(a <= b); }), "setp.gtu", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return !(a < b); }), "setp.geu", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return !__builtin_isunordered(a, b); }), "setp.num", type);
  define_flushing(lanewise([](T a, T b) -> Predicate { return __builtin_isunordered(a, b); }), "setp.nan", type);
}

[[gnu::constructor]] void define_floats() {
  define_arithmetic<float>();
  define_arithmetic<double>();
  define_comparisons<float>();
  define_comparisons<double>();
  auto by_reciprocal = [](float a, float b) { return a * (__builtin_fabsf(b) > 0x1p126f ? 0 : 1 / b); };
  define_flushing(lanewise(by_reciprocal), "div.approx", "f32");
  define_flushing(lanewise([](float a) { return __builtin_exp2f(a); }), "ex2.approx", "f32");
  define_flushing(lanewise([](float a) { return __builtin_log2f(a); }), "lg2.approx", "f32");
  define_flushing(lanewise([](float a) { return __builtin_sinf(a); }), "sin.approx", "f32");
  define_flushing(lanewise([](float a) { return __builtin_cosf(a); }), "cos.approx", "f32");
  define(lanewise([](float a) { return __builtin_tanhf(a); }), "tanh.approx.f32");
}

}  // namespace
}  // namespace sim
