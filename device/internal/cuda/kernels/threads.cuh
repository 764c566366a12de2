// Sharing work among threads, and combining their results in a fixed order.
#pragma once

#include "prelude.cuh"

constexpr u32 AllLanes = 0xffffffff;

// The block size of the kernels that give each thread one item.
constexpr int MapThreads = 128;

DEVICE i64 item() { return (i64)blockIdx.x * MapThreads + threadIdx.x; }

struct Plus {
  template <class T>
  DEVICE T operator()(T x, T y) const { return x + y; }
};

struct Larger {
  DEVICE float operator()(float x, float y) const { return fmaxf(x, y); }
};

// Returns the value of the lane whose number differs from this one's in the given bits.
template <class T>
DEVICE T exchange(T x, int bits) { return __shfl_xor_sync(AllLanes, x, bits); }

// Combines the values of each group of Lanes neighbouring lanes, and gives all of them the result.
template <int Lanes = 32, class T, class Combine>
DEVICE T across_lanes(T x, Combine combine) {
#pragma unroll
  for (int distance = Lanes / 2; distance > 0; distance /= 2) x = combine(x, exchange(x, distance));
  return x;
}

template <class T>
struct PerWarp { T values[32]; };

// Combines the values of a block's threads, and gives all of them the result.
template <class T, class Combine>
DEVICE T across_block(T x, Combine combine) {
  x = across_lanes(x, combine);
  if (blockDim.x == 32) return x;
  T* values = shared<PerWarp<T>>().values;
  if (threadIdx.x % 32 == 0) values[threadIdx.x / 32] = x;
  __syncthreads();  // every warp has written its value
  x = values[0];
#pragma unroll 1
  for (int warp = 1; warp < blockDim.x / 32; warp++) x = combine(x, values[warp]);
  __syncthreads();  // a later call may overwrite them
  return x;
}
