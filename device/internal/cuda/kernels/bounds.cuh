// Checking indices that only the device can see.
#pragma once

#include "numbers.cuh"

// The first index that was out of range since the host last looked.
struct BadIndex {
  u64 operation;  // zero if there is none
  i64 index, size;
};

struct Bounds {
  BadIndex* report;
  i64 operation, size;

  DEVICE void reject(i64 index) const {
    if (atomicCAS(&report->operation, (u64)0, (u64)operation) == 0) report->index = index, report->size = size;
  }

  DEVICE bool admit(i64 index) const {
    if (0 <= index && index < size) return true;
    reject(index);
    return false;
  }
};

// Element i of an array of I32 or I64.
DEVICE i64 load_index(const void* p, int type, i64 i) { return type == I32 ? ((const int*)p)[i] : ((const i64*)p)[i]; }
