// One-dimensional convolutions: as matrix products that gather their operands, or directly when a group has few channels.
#include "threads.cuh"
#include "tiled.cuh"

struct ConvArgs {
  float* dst;           // [batch, groups, out, out_length]
  const float* x;       // [batch, groups, in, length]
  const float* weight;  // [groups, out, in, taps], or [groups, in, out, taps] if transposed
  const float* bias;    // [groups, out], or null
  i64 groups, in, out, length, out_length, taps, stride, dilation, pad;
  i64 count;      // of results
  Extent extent;  // of each group's product

  // A plane is one group of one item of the batch.
  DEVICE float input(i64 plane, i64 channel, i64 t) const {
    return 0 <= t && t < length ? x[(plane * in + channel) * length + t] : 0;
  }
  DEVICE const float* weights(i64 plane) const { return weight + plane % groups * in * out * taps; }
  DEVICE void store(i64 plane, i64 channel, i64 t, float sum) const {
    dst[(plane * out + channel) * out_length + t] = sum + (bias ? bias[(u32)plane % (u32)groups * out + channel] : 0);
  }
};

// Rows are output channels, columns are positions, and the depth is input channels by taps.
KERNEL(conv_tiled, ConvArgs, TiledThreads) {
  i64 plane = a.extent.batch();
  const float* w = a.weights(plane);
  u32 taps = a.taps;
  tiled_product(
      a.extent, true, false, [&](i64 channel, i64 k) { return w[channel * a.extent.depth + k]; },
      [&](i64 t, u32 k) { return a.input(plane, k / taps, t * a.stride + k % taps * a.dilation - a.pad); },
      [&](i64 channel, i64 t, float sum) { a.store(plane, channel, t, sum); });
}

// Without dilation, position u * stride + phase - pad sums tap phase + j * stride of input u - j, over j. So rows
// are output channels by phases, columns are u, and the depth is input channels by j: no term is a stuffed zero.
KERNEL(conv_transposed_tiled, ConvArgs, TiledThreads) {
  i64 plane = a.extent.batch(), first_u = a.pad / a.stride;
  const float* w = a.weights(plane);
  u32 stride = a.stride, reach = a.extent.depth / a.in;
  tiled_product(
      a.extent, false, false,
      [&](u32 row, u32 k) {
        u32 tap = row % stride + k % reach * stride;
        return tap < a.taps ? w[(k / reach * a.out + row / stride) * a.taps + tap] : 0;
      },
      [&](i64 u, u32 k) { return a.input(plane, k / reach, first_u + u - k % reach); },
      [&](u32 row, i64 u, float sum) {
        i64 t = (first_u + u) * stride + row % stride - a.pad;
        if (0 <= t && t < a.out_length) a.store(plane, row / stride, t, sum);
      });
}

template <bool Transposed>
DEVICE void convolve(const ConvArgs& a) {
  i64 i = item();
  if (i >= a.count) return;
  i64 t = i % a.out_length, channel = i / a.out_length % a.out, plane = i / a.out_length / a.out;
  const float* w = a.weights(plane) + channel * (Transposed ? 1 : a.in) * a.taps;
  i64 w_stride = (Transposed ? a.out : 1) * a.taps;
  float sum = 0;
#pragma unroll 1
  for (int tap = 0; tap < a.taps; tap++) {
    i64 from = Transposed ? t + a.pad - tap * a.dilation : t * a.stride + tap * a.dilation - a.pad;
    if (Transposed) from = from < 0 || from % a.stride ? -1 : from / a.stride;
    if (from < 0 || from >= a.length) continue;
    for (int c = 0; c < a.in; c++) sum += w[c * w_stride + tap] * a.x[(plane * a.in + c) * a.length + from];
  }
  a.store(plane, channel, t, sum);
}

KERNEL(conv_direct, ConvArgs, MapThreads) { convolve<false>(a); }
KERNEL(conv_transposed_direct, ConvArgs, MapThreads) { convolve<true>(a); }
