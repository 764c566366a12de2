// Operations that move elements to or from places that other elements choose.
#include "bounds.cuh"
#include "strided.cuh"
#include "threads.cuh"

struct IndexArgs {
  Operand dst, src;
  const i64* index;
  i64 step;  // of the indexed operand's last dimension
  Bounds bounds;
  Walk walk;  // over dst, src and index

  // For scatter, whose walk leaves out the last dimension.
  i64 length, src_step, index_step, add;
};

KERNEL(gather, IndexArgs, MapThreads) {
  if (item() >= a.walk.count) return;
  auto at = a.walk.at<3>(item());
  i64 index = a.index[at.of[2]];
  a.dst.set_bits(at.of[0], a.bounds.admit(index) ? a.src.bits(at.of[1] + index * a.step) : 0);
}

// A thread takes a whole row, so that repeated indices take effect in order.
KERNEL(scatter, IndexArgs, MapThreads) {
  if (item() >= a.walk.count) return;
  auto at = a.walk.at<3>(item());
#pragma unroll 1
  for (i64 i = 0; i < a.length; i++) {
    i64 index = a.index[at.of[2] + i * a.index_step];
    if (!a.bounds.admit(index)) continue;
    i64 to = at.of[0] + index * a.step, from = at.of[1] + i * a.src_step;
    if (!a.add)
      a.dst.set_bits(to, a.src.bits(from));
    else if (a.dst.type == F32)
      ((float*)a.dst.data)[to] += ((float*)a.src.data)[from];
    else
      ((u64*)a.dst.data)[to] += ((u64*)a.src.data)[from];
  }
}

struct WhereArgs {
  Operand dst, yes, no;
  const u8* condition;
  Walk walk;  // over condition, yes and no
};

KERNEL(where, WhereArgs, MapThreads) {
  if (item() >= a.walk.count) return;
  auto at = a.walk.at<3>(item());
  a.dst.set_bits(item(), a.condition[at.of[0]] ? a.yes.bits(at.of[1]) : a.no.bits(at.of[2]));
}
