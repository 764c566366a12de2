// What the kernels of a mixture of experts have in common. A choice is one token's visit to one expert.
#pragma once

#include "prelude.cuh"

constexpr int GroupRows = 64;

// A run of at most GroupRows choices of one expert, in the order that `group_choices` gives them. It may be empty.
struct Group { i64 expert, first, rows; };

struct Choices {
  const i64* ids;  // [count]
  i64* order;      // [count]: the choices, by expert
  Group* groups;   // [count / GroupRows + experts]
  i64 count, experts;

  // An id out of range reads as 0 here, and `sum_choices` reports it.
  DEVICE i64 expert(i64 choice) const { return (u64)ids[choice] < (u64)experts ? ids[choice] : 0; }
};
