// What a .cu file needs in order to compile as C++: CUDA's built-ins, and the wrappers of prelude.cuh.
#pragma once

#define WICK_SIMULATOR

#include "machine.h"

#define KERNEL(name, Args, threads)                                                          \
  static void name(const Args& a);                                                           \
  static sim::Kernel name##_entry(#name, [](const void* p) { name(*(const Args*)p); }, sizeof(Args), threads); \
  static void name(const Args& a)

#define DEVICE inline
#define __device__
#define __noinline__ __attribute__((noinline))
#define __align__(n) alignas(n)

#define threadIdx (sim::thread->index)
#define blockIdx sim::block_index
#define blockDim sim::block_size
#define gridDim sim::grid_size

struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };

// <cmath> would take longer to compile than most kernels.
extern "C" {
float expf(float), exp2f(float), expm1f(float), logf(float), sinf(float), cosf(float), tanhf(float), erff(float);
float log1pf(float), asinf(float), acosf(float), atanf(float), atan2f(float, float);
float sqrtf(float), fabsf(float), floorf(float), ceilf(float), rintf(float);
float fmodf(float, float), copysignf(float, float);
double pow(double, double);
}
static inline float fmaxf(float x, float y) { return x > y || y != y ? x : y; }
static inline float fminf(float x, float y) { return x < y || y != y ? x : y; }
template <class T> inline T min(T a, T b) { return b < a ? b : a; }
template <class T> inline T max(T a, T b) { return a < b ? b : a; }

inline float __uint_as_float(unsigned bits) { return __builtin_bit_cast(float, bits); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }

inline unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned long long bytes = (unsigned long long)y << 32 | x;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> shift % 32;
}

// Threads take turns, so nothing can come between the read and the write.
template <class T> inline T atomicCAS(T* p, T expected, T value) {
  T old = *p;
  if (old == expected) *p = value;
  return old;
}

inline void __syncthreads() { sim::meet(sim::Barrier, nullptr); }

template <class T> inline T __shfl_xor_sync(unsigned, T value, int bits) {
  sim::ShuffleOperands operands{0, bits};
  __builtin_memcpy(&operands.value, &value, sizeof value);
  sim::meet(sim::Shuffle, &operands);
  __builtin_memcpy(&value, &operands.value, sizeof value);
  return value;
}

template <class T> inline T& shared() {
  static sim::SharedVariable variable(sizeof(T));
  return *(T*)variable.address();
}

template <class T> inline T& reserved_shared() { return *(T*)sim::reserved_shared(sizeof(T)); }

inline float f16_to_float(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }

inline unsigned pack_f16(float first, float second) {
  auto round = [](float x) -> unsigned { return __builtin_bit_cast(unsigned short, (_Float16)x); };
  return round(first) | round(second) << 16;
}

inline unsigned pack_bf16(float first, float second) {
  auto round = [](float x) {
    unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return round(first) | round(second) << 16;
}

inline unsigned permute(unsigned a, unsigned b, unsigned selector) {
  unsigned bytes = __byte_perm(a, b, selector);
  unsigned spread = (selector >> 3 & 1) | (selector << 1 & 0x100) | (selector << 5 & 0x10000) | (selector << 9 & 0x1000000);
  return (bytes & ~(spread * 255)) | (bytes >> 7 & spread) * 255;
}

inline int dot_bytes(unsigned unsigned_bytes, unsigned signed_bytes, int sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (unsigned char)(unsigned_bytes >> shift) * (signed char)(signed_bytes >> shift);
  return sum;
}

inline void prefetch(const void* p) { *(const volatile char*)p; }

inline uint4 load_once(const void* p) { return *(const uint4*)p; }

inline void copy_async(void* dst, const void* src, bool valid) { sim::copy_async(dst, src, valid); }
inline void commit_copies() { sim::thread->groups++; }
template <int Pending> inline void wait_copies() { sim::wait_copies(Pending); }

inline void load_matrices(unsigned (&m)[4], const void* row) {
  sim::LoadOperands operands{m, row};
  sim::meet(sim::LoadMatrices, &operands);
}
inline void load_matrices_transposed(unsigned (&m)[4], const void* row) {
  sim::LoadOperands operands{m, row};
  sim::meet(sim::LoadMatricesTransposed, &operands);
}
template <bool IsF16> inline void mma(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  sim::MmaOperands operands{c, a, {b0, b1}};
  sim::meet(IsF16 ? sim::MmaF16 : sim::MmaBF16, &operands);
}
inline void mma_bytes(int (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1, int c) {
  d[0] = d[1] = d[2] = d[3] = c;
  sim::ByteMmaOperands operands{d, a, {b0, b1}};
  sim::meet(sim::MmaS8, &operands);
}
