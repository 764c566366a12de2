// Everything that is not plain CUDA C: the kernel signature, shared memory, and a wrapper for each PTX instruction.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// A kernel takes one struct, named a, which has a twin in Go. Every field is eight bytes, so neither has padding.
// Asking for only one resident block lets ptxas spend registers on loads in flight.
#define KERNEL(name, Args, threads) \
  extern "C" __global__ void __launch_bounds__(threads, 1) name(const __grid_constant__ Args a)

#define DEVICE __device__ __forceinline__

// The block's one T in shared memory. A kernel may use 48 KiB in all.
template <class T>
DEVICE T& shared() {
  __shared__ T value;
  return value;
}

// The shared memory that the host reserves for a kernel that needs more. Every GPU allows 99 KiB.
extern __shared__ uint4 reserved_memory[];

template <class T>
DEVICE T& reserved_shared() {
  static_assert(sizeof(T) <= 99 * 1024);
  return *(T*)reserved_memory;
}

DEVICE float f16_to_float(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

// These round two floats to 16 bits. The first takes the low half, which comes first in memory.
DEVICE u32 pack_f16(float first, float second) {
  u32 bits;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
}

DEVICE u32 pack_bf16(float first, float second) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
  return bits;
}

// Picks four of the eight bytes of a and b, by the low four nibbles of the selector. Unlike in __byte_perm, a nibble's
// top bit counts: it fills the byte with its sign.
DEVICE u32 permute(u32 a, u32 b, u32 selector) {
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(selector));
  return a;
}

// Adds the products of four unsigned bytes and four signed ones.
DEVICE int dot_bytes(u32 unsigned_bytes, u32 signed_bytes, int sum) {
  asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(unsigned_bytes), "r"(signed_bytes));
  return sum;
}

// Reads 16 aligned bytes that no running kernel writes, leaving the L1 cache to data that is read again.
DEVICE uint4 load_once(const void* p) {
  uint4 v;
  asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(__cvta_generic_to_global(p)));
  return v;
}

// These hide where a value came from, or the compiler would work it out anew in each turn of a loop to save a register.
DEVICE u32 kept(u32 x) {
  asm volatile("" : "+r"(x));
  return x;
}

template <class T>
DEVICE T* kept(T* p) {
  asm volatile("" : "+l"(p));
  return p;
}

// Starts to bring a line of global memory into the L2 cache.
DEVICE void prefetch(const void* p) { asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(p))); }

DEVICE u32 shared_address(const void* p) { return (u32)__cvta_generic_to_shared(p); }

// Starts to copy 16 aligned bytes from global to shared memory, or to write zeros if !valid.
DEVICE void copy_async(void* dst, const void* src, bool valid) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(dst)),
               "l"(__cvta_generic_to_global(src)), "r"(valid ? 16 : 0)
               : "memory");
}

// Makes a group of the copies that this thread has started since its last commit.
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most Pending of this thread's groups are unfinished. Other threads see the data after a barrier.
template <int Pending>
DEVICE void wait_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

// In the fragments below, g is lane / 4 and t is lane % 4, and a register holds two neighbouring 16-bit elements.

// Loads four 8x8 matrices from shared memory. Lane 8i + r names row r of matrix i, and m[i] gets [g][2t, 2t+1].
DEVICE void load_matrices(u32 (&m)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
               : "r"(shared_address(row))
               : "memory");
}

// As load_matrices, but m[i] gets [2t, 2t+1][g].
DEVICE void load_matrices_transposed(u32 (&m)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(m[0]), "=r"(m[1]), "=r"(m[2]), "=r"(m[3])
               : "r"(shared_address(row))
               : "memory");
}

// C[16][8] += A[16][16] * B[16][8] on the tensor cores, with A and B in f16 or else bf16.
//   a: [g][2t..], [g+8][2t..], [g][2t+8..], [g+8][2t+8..]
//   b0, b1: [2t..][g], [2t+8..][g]
//   c: [g][2t], [g][2t+1], [g+8][2t], [g+8][2t+1]
template <bool IsF16>
DEVICE void mma(float (&c)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#define MMA(types)                                                                     \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." types ".f32 "                  \
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                        \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (IsF16)
    MMA("f16.f16");
  else
    MMA("bf16.bf16");
#undef MMA
}

// D[16][8] = A[16][32] * B[32][8] + C, in signed bytes, of which a register holds four. d and c are laid out as c above.
//   a: [g][4t..], [g+8][4t..], [g][4t+16..], [g+8][4t+16..]
//   b0, b1: [4t..][g], [4t+16..][g]
DEVICE void mma_bytes(int (&d)[4], const u32 (&a)[4], u32 b0, u32 b1, uint4 c) {
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
               "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%10, %11, %12, %13};"
               : "=r"(d[0]), "=r"(d[1]), "=r"(d[2]), "=r"(d[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1), "r"(c.x), "r"(c.y), "r"(c.z), "r"(c.w));
}
