// The tensor cores, with the fragment layouts of the PTX manual.
//
// Floats are added as in Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores", arXiv:2512.07004. Products are
// exact and are not normalised. A block of them and the sum so far are aligned to their largest exponent, each loses
// the bits below the 23 of f32 and a few more, and their exact total is truncated to f32.
#include <immintrin.h>

#include "lanewise.h"

namespace sim {
namespace {

// These hold a row's eight columns, in the order 0, 2, 4, 6, 1, 3, 5, 7.
using Ints = s32 __attribute__((vector_size(32)));
using Floats = __m256;

// Fragments reads the operands D, A, B and C. Along the depth they come in steps of 16 bytes, which four neighbouring
// lanes hold in one register: lanes 4g to 4g + 3 have row g of A, or its row g + 8 in the next register, or column g of B.
template <int Steps>
struct Fragments {
  const Warp& warp;
  const Instruction& in;

  __m128i& quad(int operand, int g) const { return warp.operand<__m128i>(in, operand)[g]; }

  __m128i a(int row, int step) const { return quad(4 + 2 * step + row / 8, row % 8); }

  // Returns word i of a step, for each column.
  Ints b(int step, int i) const {
    s32* w = warp.operand<s32>(in, 4 + 2 * Steps + step) + i;
    return Ints{w[0], w[8], w[16], w[24], w[4], w[12], w[20], w[28]};
  }

  // Gives each row of D the value f(row, that row of C). Two registers have the even and the odd columns of rows 0 to
  // 7, and two more those of rows 8 to 15.
  void accumulate(auto f) const {
    Ints rows[16];
    for (int row = 0; row < 16; row++) {
      int even = 4 + 3 * Steps + row / 8 * 2;
      rows[row] = f(row, (Ints)_mm256_set_m128i(quad(even + 1, row % 8), quad(even, row % 8)));
    }
    for (int row = 0; row < 16; row++)
      _mm256_storeu2_m128i(&quad(row / 8 * 2 + 1, row % 8), &quad(row / 8 * 2, row % 8), (__m256i)rows[row]);
  }
};

// Returns two neighbouring bytes of each word, as 16-bit numbers.
template <class T>
inline __m256i byte_pairs(Ints words, int first) {
  __m256i high = (__m256i)((words >> 8 * first & 0xff) << 8 | (words >> 8 * first & 0xff00) << 16);
  return std::is_signed_v<T> ? _mm256_srai_epi16(high, 8) : _mm256_srli_epi16(high, 8);
}

template <class A, class B, int Steps>
void multiply_bytes(Warp& warp, const Instruction& in) {
  Fragments<Steps> m{warp, in};
  __m256i b[Steps][8];
  for (int i = 0; i < 8 * Steps; i++) b[i / 8][i % 8] = byte_pairs<B>(m.b(i / 8, i % 8 / 2), i % 2 * 2);
  m.accumulate([&](int row, Ints sum) {
    for (int step = 0; step < Steps; step++) {
      Ints a = (Ints)(std::is_signed_v<A> ? _mm256_cvtepi8_epi16(m.a(row, step)) : _mm256_cvtepu8_epi16(m.a(row, step)));
#pragma GCC unroll 8
      for (int i = 0; i < 8; i++) sum += (Ints)_mm256_madd_epi16(_mm256_set1_epi32(a[i]), b[step][i]);
    }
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

inline bool is_zero(__m256i x) { return _mm256_testz_si256(x, x); }

// Returns (x + y) * 2^exponent in f32, which is exact until MXCSR's rounding at the end.
inline __m128 scaled_sum(__m128i x, __m128i y, __m128i exponent) {
  __m256d unit = (__m256d)((_mm256_cvtepi32_epi64(exponent) + 1023) << 52);
  return _mm256_cvtpd_ps((_mm256_cvtepi32_pd(x) + _mm256_cvtepi32_pd(y)) * unit);
}

inline __m128i low(Ints x) { return _mm256_castsi256_si128((__m256i)x); }
inline __m128i high(Ints x) { return _mm256_extracti128_si256((__m256i)x, 1); }

inline double value(s32 significand, s32 exponent, int fraction_bits) {
  if (exponent != special_exponent) return __builtin_ldexp(significand, exponent - fraction_bits);
  return significand % (1 << fraction_bits) ? __builtin_nan("") : significand * __builtin_inf();
}

// Adds a block of products to a row's sums. The products' factors have FractionBits after the point.
template <int FractionBits, int Steps>
Ints add_block(Ints sum, const Numbers* a, const Numbers* b) {
  const int kept = 23 + model->alignment_bits;
  Numbers c = take_apart<23, 8>(sum);
  Ints largest = larger(c.exponent, Ints{} + model->least_exponent), exponents[8 * Steps], products = {};
#pragma GCC unroll 16
  for (int k = 0; k < 8 * Steps; k++) largest = larger(largest, exponents[k] = a[k / 8].exponent[k % 8] + b[k].exponent);
  Ints significands[Steps];
  for (int step = 0; step < Steps; step++) significands[step] = a[step].significand << (kept - 2 * FractionBits);
#pragma GCC unroll 16
  for (int k = 0; k < 8 * Steps; k++) products += truncate(significands[k / 8][k % 8] * b[k].significand, largest - exponents[k]);
  Ints addend = truncate(c.significand << model->alignment_bits, largest - c.exponent), unit = largest - kept;
  Floats total = _mm256_set_m128(scaled_sum(high(products), high(addend), high(unit)),
                                 scaled_sum(low(products), low(addend), low(unit)));

  // Overflow, infinities and NaN are as in IEEE arithmetic.
  for (u32 rest = _mm256_movemask_ps((Floats)(largest > 120)); rest; rest &= rest - 1) {
    int column = __builtin_ctz(rest);
    double plain = from_word<float>(sum[column]);
    for (int k = 0; k < 8 * Steps && plain == plain; k++)
      plain += value(a[k / 8].significand[k % 8], a[k / 8].exponent[k % 8], FractionBits) *
               value(b[k].significand[column], b[k].exponent[column], FractionBits);
    if (!(__builtin_fabs(plain) < 0x1p128)) total[column] = from_word<float>(to_word(float(plain * __builtin_inf())));
  }
  return (Ints)total;
}

// It runs under rounding towards zero.
template <int FractionBits, int Steps>
void multiply_floats(Warp& warp, const Instruction& in) {
  constexpr int ExponentBits = 15 - FractionBits;
  Fragments<Steps> m{warp, in};

  // Much of a small test's tile is padding. Its products are zero, unless an operand is infinite or NaN.
  const __m256i exponents = _mm256_set1_epi16(((1 << ExponentBits) - 1) << FractionBits);
  __m256i special = {}, a_bits = {}, b_bits = {};
  for (int i = 0; i < 3 * Steps; i++)
    for (int j = 0; j < 4; j++) {
      __m256i x = warp.operand<__m256i>(in, 4 + i)[j];
      special |= _mm256_cmpeq_epi16(x & exponents, exponents), (i < 2 * Steps ? a_bits : b_bits) |= x;
    }
  bool finite = is_zero(special);
  if (finite && (is_zero(a_bits) || is_zero(b_bits))) return m.accumulate([](int, Ints sum) { return sum; });

  Numbers b[8 * Steps];
  for (int k = 0; k < 8 * Steps; k += 2) {
    Ints pairs = m.b(k / 8, k % 8 / 2);
    b[k] = take_apart<FractionBits, ExponentBits>(pairs), b[k + 1] = take_apart<FractionBits, ExponentBits>(pairs >> 16);
  }
  m.accumulate([&](int row, Ints sum) {
    if (finite && is_zero(_mm256_set_m128i(m.a(row, 0), m.a(row, Steps - 1)))) return sum;
    Numbers a[Steps];
    for (int step = 0; step < Steps; step++)
      a[step] = take_apart<FractionBits, ExponentBits>((Ints)_mm256_cvtepu16_epi32(m.a(row, step)));
    if (model->products >= 8 * Steps) return add_block<FractionBits, Steps>(sum, a, b);
    for (int step = 0; step < Steps; step++) sum = add_block<FractionBits, 1>(sum, a + step, b + 8 * step);
    return sum;
  });
}

template <int Steps>
void define_floats() {
  constexpr auto format = "mma.sync.aligned.m16n8k%d.row.col.f32.%s.f32";
  define({multiply_floats<10, Steps>, 8 + 3 * Steps, 0, WholeWarp, ToZero}, format, 8 * Steps, "f16.f16");
  define({multiply_floats<7, Steps>, 8 + 3 * Steps, 0, WholeWarp, ToZero}, format, 8 * Steps, "bf16.bf16");
}

template <class A, class B>
void define_bytes() {
  constexpr auto format = "mma.sync.aligned.m16n8k%d.row.col.s32.%s.%s.s32";
  define({multiply_bytes<A, B, 1>, 11, 0, WholeWarp}, format, 16, name<A>, name<B>);
  define({multiply_bytes<A, B, 2>, 14, 0, WholeWarp}, format, 32, name<A>, name<B>);
}

[[gnu::constructor]] void define_products() {
  define_floats<1>();
  define_floats<2>();
  define_bytes<s8, s8>();
  define_bytes<s8, u8>();
  define_bytes<u8, s8>();
  define_bytes<u8, u8>();
}

}  // namespace
}  // namespace sim
