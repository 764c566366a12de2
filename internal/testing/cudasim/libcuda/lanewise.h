// Makes an operation of a function of one lane's values, and names PTX's types.
#pragma once

#include <type_traits>

#include "instruction.h"

namespace sim {

// Word is what holds a T in a register.
template <class T>
using Word = std::conditional_t<sizeof(T) == 8, u64, u32>;

template <class T>
inline T from_word(Word<T> word) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_bit_cast(T, word);
  else return T(word);
}

// A signed integer is extended. Arithmetic in f32 gives one NaN only, where the processor would pass on an operand's.
template <class T>
inline Word<T> to_word(T x) {
  if constexpr (std::is_same_v<T, float>) return x != x ? 0x7fffffff : __builtin_bit_cast(u32, x);
  else if constexpr (std::is_same_v<T, double>) return __builtin_bit_cast(u64, x);
  else return x;
}

template <class F, class = decltype(&F::operator())>
struct Lanewise;

template <class F, class Result, class... Sources>
struct Lanewise<F, Result (F::*)(Sources...) const> {
  // These loops are written for the compiler to vectorise, so they compute the idle lanes too.
  static void fill(Word<Result>* __restrict results, const Word<Sources>*... sources) {
#pragma GCC unroll 1
    for (int lane = 0; lane < 32; lane++) results[lane] = to_word(F()(from_word<Sources>(sources[lane])...));
  }

  template <int... I>
  static void run(Warp& warp, const Instruction& in) {
    Word<Result> results[32];
    fill(results, warp.operand<Word<Sources>>(in, I + 1)...);
    warp.write(in, 0, results);
  }

  template <int... I>
  static constexpr Operation operation() {
    if constexpr (sizeof...(I) < sizeof...(Sources)) return operation<I..., sizeof...(I)>();
    else return {run<I...>, 1 + sizeof...(I), u16(((sizeof(Result) == 8) | ... | ((sizeof(Sources) == 8) << (I + 1))))};
  }
};

// The operands' widths follow from the types of the lambda's result and parameters.
template <class F>
constexpr Operation lanewise(F) { return Lanewise<F>::operation(); }

// A predicate is 0 or 1.
using Predicate = u32;

template <class T> constexpr const char* name = nullptr;
template <> inline constexpr auto name<u8> = "u8";
template <> inline constexpr auto name<u16> = "u16";
template <> inline constexpr auto name<u32> = "u32";
template <> inline constexpr auto name<u64> = "u64";
template <> inline constexpr auto name<s8> = "s8";
template <> inline constexpr auto name<s16> = "s16";
template <> inline constexpr auto name<s32> = "s32";
template <> inline constexpr auto name<s64> = "s64";
template <> inline constexpr auto name<float> = "f32";
template <> inline constexpr auto name<double> = "f64";

template <class T> constexpr int bits = 8 * sizeof(T);

template <class T> inline T least(T a, T b) { return b < a ? b : a; }
template <class T> inline T greatest(T a, T b) { return a < b ? b : a; }

// The two define an operation on floats with and without .ftz, and the second for each way to round as well. `after`
// ends the modifier of rounding, and is "i" for rounding to an integer.
void define_flushing(Operation operation, const char* stem, const char* types);
void define_rounding(Operation operation, const char* stem, const char* types, const char* after = "");

}  // namespace sim
