// Operations on images, whose channels come last.
#include "activation.cuh"
#include "threads.cuh"
#include "tiled.cuh"

struct Pair { i64 y, x; };

struct Conv2dArgs {
  float* dst;             // [batch, out_size, groups, out]
  const float* x;         // [batch, size, groups, in]
  const float* weight;    // [groups, out, taps, in]
  const float* bias;      // [groups, out], or null
  const float* residual;  // like dst, or null
  Pair size, out_size, taps, stride, dilation, padding;
  i64 groups, in, out, activation;
  i64 count;      // of results
  Extent extent;  // of each group's product: pixels by channels

  // Returns a group's channels under one tap of a pixel's window, or null in the padding.
  DEVICE const float* under(u32 pixel, u32 tap, i64 group) const {
    u32 line = pixel / (u32)out_size.x, image = line / (u32)out_size.y;
    i64 down = line % (u32)out_size.y * stride.y + tap / (u32)taps.x * dilation.y - padding.y;
    i64 across = pixel % (u32)out_size.x * stride.x + tap % (u32)taps.x * dilation.x - padding.x;
    if ((u64)down >= (u64)size.y || (u64)across >= (u64)size.x) return nullptr;
    return x + (((image * size.y + down) * size.x + across) * groups + group) * in;
  }
  DEVICE void store(i64 pixel, i64 channel, float sum) const {
    i64 i = pixel * groups * out + channel;
    sum += (bias ? bias[channel] : 0) + (residual ? residual[i] : 0);
    dst[i] = activation ? activate(activation, sum) : sum;
  }
};

KERNEL(conv2d_tiled, Conv2dArgs, TiledThreads) {
  i64 group = a.extent.batch(), first = group * a.out;
  u32 in = a.in;
  tiled_product(
      a.extent, true, true,
      [&](i64 pixel, u32 k) {
        const float* channels = a.under(pixel, k / in, group);
        return channels ? channels[k % in] : 0;
      },
      [&](i64 channel, i64 k) { return a.weight[(first + channel) * a.extent.depth + k]; },
      [&](i64 pixel, i64 channel, float sum) { a.store(pixel, first + channel, sum); });
}

// For groups of few channels, such as a depthwise convolution's. Neighbouring threads read neighbouring channels.
KERNEL(conv2d_direct, Conv2dArgs, MapThreads) {
  if (item() >= a.count) return;
  i64 pixel = item() / (a.groups * a.out), channel = item() % (a.groups * a.out), group = channel / a.out;
  const float* w = a.weight + channel * a.extent.depth;
  float sum = 0;
#pragma unroll 1
  for (u32 tap = 0; tap < a.taps.y * a.taps.x; tap++) {
    const float* channels = a.under(pixel, tap, group);
    if (!channels) continue;
    for (int c = 0; c < a.in; c++) sum += w[tap * a.in + c] * channels[c];
  }
  a.store(pixel, channel, sum);
}

struct BlendArgs {
  float* dst;            // [outer, m, inner]
  const float* x;        // [outer, n, inner]
  const i64* indices;    // [m, taps]
  const float* weights;  // [m, taps], or null for the maximum
  i64 m, n, inner, taps, count;
};

KERNEL(blend, BlendArgs, MapThreads) {
  if (item() >= a.count) return;
  i64 row = item() / a.inner, first = row % a.m * a.taps;
  const float* x = a.x + row / a.m * a.n * a.inner + item() % a.inner;
  float result = a.weights ? 0 : __uint_as_float(0xff800000);
#pragma unroll 1
  for (i64 tap = first; tap < first + a.taps; tap++) {
    if ((u64)a.indices[tap] >= (u64)a.n) continue;
    float value = x[a.indices[tap] * a.inner];
    result = a.weights ? result + a.weights[tap] * value : value > result || value != value ? value : result;
  }
  a.dst[item()] = result;
}
