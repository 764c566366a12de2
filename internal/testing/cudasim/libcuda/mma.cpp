// The tensor cores, with the fragment layouts of the PTX manual.
//
// Floats are added as in Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores", arXiv:2512.07004. Products are
// exact and are not normalised. A block of them and the sum so far are aligned to their largest exponent, each loses
// the bits below the 23 of f32 and a few more, and their exact total is truncated to f32.
#include <immintrin.h>

#include "lanewise.h"

namespace sim {
namespace {

// These hold a row of the result's eight columns.
using Ints = s32 __attribute__((vector_size(32)));
using Floats = __m256;
using Doubles = double __attribute__((vector_size(64)));
using Longs = s64 __attribute__((vector_size(64)));

// Fragment is the registers of a matrix from operand `first` on. Lane 4g + t holds the t'th run of `Run` elements along
// the depth, in row g of A or column g of B. A's registers alternate between its upper and lower eight rows.
template <class T>
struct Fragments {
  static constexpr int Run = 4 / sizeof(T);
  const Warp& warp;
  const Instruction& in;
  int depth;

  int a_registers() const { return depth / Run / 2; }
  T at(int operand, int g, int k) const { return warp.operand<T>(in, operand)[4 * Run * g + k % (4 * Run)]; }
  T a(int row, int k) const { return at(4 + k / (4 * Run) * 2 + row / 8, row % 8, k); }
  T b(int k, int column) const { return at(4 + a_registers() + k / (4 * Run), column, k); }

  // Lane 4g + t holds columns 2t and 2t + 1, of row g in two registers and of row g + 8 in two more.
  u32& cell(int first, int row, int column) const { return warp.operand(in, first + row / 8 * 2 + column % 2)[row % 8 * 4 + column / 2]; }

  // Replaces each row of C with f(row, its values), and writes it to D.
  void accumulate(auto f) const {
    Ints rows[16];
    for (int i = 0; i < 128; i++) rows[i / 8][i % 8] = cell(4 + a_registers() * 3 / 2, i / 8, i % 8);
    for (int row = 0; row < 16; row++) rows[row] = f(row, rows[row]);
    for (int i = 0; i < 128; i++) cell(0, i / 8, i % 8) = rows[i / 8][i % 8];
  }
};

template <class A, class B, int Depth>
void multiply_bytes(Warp& warp, const Instruction& in) {
  Fragments<u8> m{warp, in, Depth};
  Ints b[Depth];
  for (int i = 0; i < Depth * 8; i++) b[i / 8][i % 8] = B(m.b(i / 8, i % 8));
  m.accumulate([&](int row, Ints sum) {
    for (int k = 0; k < Depth; k++) sum += A(m.a(row, k)) * b[k];
    return sum;
  });
}

// The exponents that stand for zero, and for infinity or NaN. The latter wins in a product.
constexpr int zero_exponent = -1000, special_exponent = 2000;

// Numbers are floats taken apart. A subnormal has the least exponent, and no leading one.
struct Numbers { Ints significand, exponent; };

template <int FractionBits, int ExponentBits>
inline Numbers take_apart(Ints x) {
  constexpr int top = (1 << ExponentBits) - 1, one = 1 << FractionBits;
  Ints biased = x >> FractionBits & top, magnitude = (x & (one - 1)) | (biased != 0 & one);
  Ints exponent = biased == top ? special_exponent : magnitude == 0 ? zero_exponent : (biased == 0 ? 1 : biased) - top / 2;
  return {x >> (FractionBits + ExponentBits) & 1 ? -magnitude : magnitude, exponent};
}

inline Ints larger(Ints a, Ints b) { return a > b ? a : b; }

// Shifts right, towards zero, by any distance.
inline Ints truncate(Ints x, Ints distance) {
  return (Ints)_mm256_sign_epi32(_mm256_srlv_epi32(_mm256_abs_epi32((__m256i)x), (__m256i)distance), (__m256i)x);
}

template <bool IsF16>
inline double widen(u16 x) { return IsF16 ? _cvtsh_ss(x) : from_word<float>(u32(x) << 16); }

// It runs under rounding towards zero.
template <bool IsF16, int Depth>
void multiply_floats(Warp& warp, const Instruction& in) {
  constexpr int FractionBits = IsF16 ? 10 : 7, ExponentBits = 15 - FractionBits;
  const int kept = 23 + model->alignment_bits, block = least(model->products, Depth);
  Fragments<u16> m{warp, in, Depth};
  Numbers b[Depth];
  for (int k = 0; k < Depth; k++) {
    Ints x;
    for (int column = 0; column < 8; column++) x[column] = m.b(k, column);
    b[k] = take_apart<FractionBits, ExponentBits>(x);
    b[k].significand <<= kept - 2 * FractionBits;  // so that a product has `kept` bits after the point
  }

  m.accumulate([&](int row, Ints sum) {
    s32 significands[Depth], exponents[Depth];
    for (int k = 0; k < Depth; k += 8) {
      Ints x;
      for (int i = 0; i < 8; i++) x[i] = m.a(row, k + i);
      Numbers a = take_apart<FractionBits, ExponentBits>(x);
      __builtin_memcpy(significands + k, &a.significand, 32), __builtin_memcpy(exponents + k, &a.exponent, 32);
    }
    for (int first = 0; first < Depth; first += block) {
      Numbers c = take_apart<23, 8>(sum);
      Ints exponent = larger(c.exponent, Ints{} + model->least_exponent), products = {};
      for (int k = first; k < first + block; k++) exponent = larger(exponent, exponents[k] + b[k].exponent);
      for (int k = first; k < first + block; k++)
        products += truncate(significands[k] * b[k].significand, exponent - exponents[k] - b[k].exponent);
      Ints addend = truncate(c.significand << model->alignment_bits, exponent - c.exponent);
      Doubles unit = (Doubles)(__builtin_convertvector(exponent - kept + 1023, Longs) << 52);
      Doubles total = (__builtin_convertvector(products, Doubles) + __builtin_convertvector(addend, Doubles)) * unit;

      // Overflow, infinities and NaN are as in IEEE arithmetic.
      for (u32 rest = _mm256_movemask_ps((Floats)(exponent > 120)); rest; rest &= rest - 1) {
        int column = __builtin_ctz(rest);
        double plain = from_word<float>(sum[column]);
        for (int k = first; k < first + block; k++) plain += widen<IsF16>(m.a(row, k)) * widen<IsF16>(m.b(k, column));
        if (!(__builtin_fabs(plain) < 0x1p128)) total[column] = plain != plain ? from_word<double>(~0ull >> 1) : plain * __builtin_inf();
      }
      sum = (Ints) __builtin_convertvector(total, Floats);
    }
    return sum;
  });
}

template <int Depth>
void define_floats() {
  constexpr int operands = 8 + Depth * 3 / 8;
  define({multiply_floats<true, Depth>, operands, 0, WholeWarp, ToZero}, "mma.sync.aligned.m16n8k%d.row.col.f32.f16.f16.f32", Depth);
  define({multiply_floats<false, Depth>, operands, 0, WholeWarp, ToZero}, "mma.sync.aligned.m16n8k%d.row.col.f32.bf16.bf16.f32", Depth);
}

template <class A, class B>
void define_bytes() {
  define({multiply_bytes<A, B, 16>, 11, 0, WholeWarp}, "mma.sync.aligned.m16n8k16.row.col.s32.%s.%s.s32", name<A>, name<B>);
  define({multiply_bytes<A, B, 32>, 14, 0, WholeWarp}, "mma.sync.aligned.m16n8k32.row.col.s32.%s.%s.s32", name<A>, name<B>);
}

[[gnu::constructor]] void define_products() {
  define_floats<8>();
  define_floats<16>();
  define_bytes<s8, s8>();
  define_bytes<s8, u8>();
  define_bytes<u8, s8>();
  define_bytes<u8, u8>();
}

}  // namespace
}  // namespace sim
