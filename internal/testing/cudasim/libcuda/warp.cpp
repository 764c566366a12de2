// The instructions that a whole warp carries out together, with the fragment layouts of the PTX manual.
#include <immintrin.h>
#include <string.h>

#include "machine.h"

namespace sim {
namespace {

template <class T>
T& operands(Thread* lanes, int lane) {
  return *(T*)lanes[lane].operands;
}

void shuffle(Thread* lanes) {
  unsigned long long values[32];
  for (int i = 0; i < 32; i++) values[i] = operands<ShuffleOperands>(lanes, i).value;
  for (int i = 0; i < 32; i++) operands<ShuffleOperands>(lanes, i).value = values[i ^ operands<ShuffleOperands>(lanes, i).bits];
}

// ldmatrix.m8n8.x4.b16: eight lanes give the rows of each matrix, and four lanes receive each row.
void load_matrices(Thread* lanes, bool transposed) {
  unsigned short matrices[4][8][8];
  for (int i = 0; i < 32; i++) {
    const void* row = operands<LoadOperands>(lanes, i).row;
    if ((size_t)row % 16) fail(MisalignedAddress, "misaligned ldmatrix");
    memcpy(matrices[i / 8][i % 8], row, 16);
  }
  for (int i = 0; i < 32; i++) {
    int group = i / 4, pair = i % 4 * 2;
    for (int j = 0; j < 4; j++) {
      auto at = [&](int k) -> unsigned { return transposed ? matrices[j][k][group] : matrices[j][group][k]; };
      operands<LoadOperands>(lanes, i).m[j] = at(pair) | at(pair + 1) << 16;
    }
  }
}

__m256 widen(const unsigned short* elements, bool f16) {
  __m128i bits = _mm_loadu_si128((const __m128i*)elements);
  return f16 ? _mm256_cvtph_ps(bits) : (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(bits), 16);
}

// Tensor cores round their sums towards zero: this adds in f64 and drops the bits that f32 lacks.
__m128 add_truncating(__m128 x, __m128 y) {
  __m256i sum = (__m256i)(_mm256_cvtps_pd(x) + _mm256_cvtps_pd(y));
  return _mm256_cvtpd_ps((__m256d)(sum & ~0x1fffffff));
}

// mma.m16n8k16.row.col.f32, for f16 or bf16
void multiply(Thread* lanes, bool f16) {
  unsigned short a_bits[16][16], b_bits[16][8];
  for (unsigned i = 0; i < 32; i++) {
    auto& o = operands<MmaOperands>(lanes, i);
    unsigned group = i / 4, pair = i % 4 * 2;
    for (int j = 0; j < 4; j++) memcpy(&a_bits[group + j % 2 * 8][pair + j / 2 * 8], &o.a[j], 4);
    for (int j = 0; j < 2; j++) b_bits[pair + j * 8][group] = o.b[j], b_bits[pair + j * 8 + 1][group] = o.b[j] >> 16;
  }
  __m256 a[16][2], b[16], c[16];
  for (int i = 0; i < 16; i++) a[i][0] = widen(a_bits[i], f16), a[i][1] = widen(a_bits[i] + 8, f16), b[i] = widen(b_bits[i], f16);
  for (int row = 0; row < 16; row++) {
    __m256 sum = {};
    for (int k = 0; k < 16; k++) sum += a[row][k / 8][k % 8] * b[k];
    c[row] = sum;
  }
  for (unsigned i = 0; i < 32; i++) {
    float* sums = operands<MmaOperands>(lanes, i).c;
    unsigned group = i / 4, pair = i % 4 * 2;
    __m128 terms = {c[group][pair], c[group][pair + 1], c[group + 8][pair], c[group + 8][pair + 1]};
    _mm_storeu_ps(sums, add_truncating(_mm_loadu_ps(sums), terms));
  }
}

// mma.m16n8k32.row.col.s32.s8.s8
void multiply_bytes(Thread* lanes) {
  signed char a[16][32], b[8][32];
  for (unsigned i = 0; i < 32; i++) {
    auto& o = operands<ByteMmaOperands>(lanes, i);
    for (int j = 0; j < 4; j++) memcpy(&a[i / 4 + j % 2 * 8][i % 4 * 4 + j / 2 * 16], &o.a[j], 4);
    for (int j = 0; j < 2; j++) memcpy(&b[i / 4][i % 4 * 4 + j * 16], &o.b[j], 4);
  }
  for (unsigned i = 0; i < 32; i++) {
    for (int j = 0; j < 4; j++) {
      int sum = 0;
      for (int k = 0; k < 32; k++) sum += a[i / 4 + j / 2 * 8][k] * b[i % 4 * 2 + j % 2][k];
      operands<ByteMmaOperands>(lanes, i).c[j] += sum;
    }
  }
}

}  // namespace

void perform(Thread* lanes) {
  switch (lanes[0].meeting) {
    case Shuffle: return shuffle(lanes);
    case LoadMatrices: return load_matrices(lanes, false);
    case LoadMatricesTransposed: return load_matrices(lanes, true);
    case MmaF16: return multiply(lanes, true);
    case MmaBF16: return multiply(lanes, false);
    case MmaS8: return multiply_bytes(lanes);
    default: return;
  }
}

}  // namespace sim
