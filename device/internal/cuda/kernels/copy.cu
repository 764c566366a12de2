// Copies and casts.
#include "numbers.cuh"
#include "strided.cuh"
#include "threads.cuh"

struct BytesArgs {
  u8* dst;
  const u8* src;
  i64 size;
};

// Both addresses are aligned to 16 bytes, which each thread copies.
KERNEL(copy_bytes, BytesArgs, MapThreads) {
  i64 i = 16 * item();
  if (i + 16 <= a.size)
    *(uint4*)(a.dst + i) = *(const uint4*)(a.src + i);
  else
    for (; i < a.size; i++) a.dst[i] = a.src[i];
}

struct CopyArgs {
  Operand dst, src;
  Walk walk;
};

// Truncates, saturating, with NaN as 0.
template <class Float>
DEVICE i64 to_integer(Float x, bool is_unsigned) {
  constexpr Float limit = 9223372036854775808.0;
  if (x != x) return 0;
  if (is_unsigned && x >= limit) return x >= 2 * limit ? ~0ull : (u64)x;
  return x >= limit ? ~0ull >> 1 : x <= -limit ? 1ull << 63 : (i64)x;
}

template <class T>
DEVICE void convert(const Operand& dst, i64 i, T x) {
  constexpr bool from_float = (T)0.5 != 0;
  if (dst.type == F64) ((double*)dst.data)[i] = x;
  else if (dst.type >= F16) dst.store(i, (float)x);
  else if (dst.type == Bool) dst.set_bits(i, x != 0);
  else if constexpr (from_float) dst.set_bits(i, to_integer(x, dst.type == U64));
  else dst.set_bits(i, x);
}

KERNEL(copy, CopyArgs, MapThreads) {
  if (item() >= a.walk.count) return;
  auto at = a.walk.at<2>(item());
  i64 to = at.of[0], from = at.of[1];
  if (a.src.type == a.dst.type) {
    a.dst.set_bits(to, a.src.bits(from));
  } else if (a.src.type == F64) {
    convert(a.dst, to, ((double*)a.src.data)[from]);
  } else if (a.src.type >= F16) {
    convert(a.dst, to, load_float(a.src.data, a.src.type, from));
  } else if (a.src.type == U64) {
    convert(a.dst, to, a.src.bits(from));
  } else {
    i64 x;
    a.src.load(from, x);
    convert(a.dst, to, x);
  }
}
