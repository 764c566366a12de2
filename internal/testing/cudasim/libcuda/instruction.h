// What the interpreter runs: an instruction, on the 32 lanes of a warp at once.
#pragma once

#include "machine.h"

namespace sim {

struct Instruction;
struct Warp;

enum Space : u8 { Generic, Global, Shared, Local, Param };

// Flow says what the scheduler does about an instruction, beyond running it.
enum Flow : u8 {
  Straight,
  Rounded,    // it runs under another MXCSR
  WholeWarp,  // it waits for all 32 lanes
  Members,    // it waits for the lanes that its last operand names
  Barrier,
  Branch,
  BranchIf,
  BranchUnless,
  Exit,
};

// Values of MXCSR. The processor has PTX's four ways to round, and can flush subnormal numbers too.
constexpr u16 ToNearest = 0x1f80, Down = 0x3f80, Up = 0x5f80, ToZero = 0x7f80, FlushToZero = 0x8040;

constexpr int most_operands = 14;

// Operation is what an opcode, such as add.f32, stands for.
struct Operation {
  void (*run)(Warp&, const Instruction&);
  int operands;
  u16 wide = 0;  // has a bit for each operand of 64 bits
  Flow flow = Straight;
  u16 mxcsr = ToNearest;
  Space space = Generic;
};

// define names an operation, by a format as for printf. Each file defines its own as the library loads.
void define(Operation operation, const char* format, ...) __attribute__((format(printf, 2, 3)));

struct Instruction {
  Operation operation;
  s64 offset;  // of the address, or a branch's target
  int line;    // in the PTX
  u16 slots[most_operands];
};

// Slot is 32 bits of each lane. A register of 64 bits takes two slots.
struct alignas(64) Slot { u32 lanes[32]; };

constexpr u32 all_lanes = ~0u;

struct Warp {
  Slot* slots;
  u32 active;  // has a bit for each lane that runs the instruction
  int index;   // in its block

  template <class Word = u32>
  Word* operand(const Instruction& in, int i) const { return (Word*)&slots[in.slots[i]]; }

  // write sets a register in the active lanes.
  template <class Word>
  void write(const Instruction& in, int i, const Word* values) const {
    if (active == all_lanes) __builtin_memcpy(operand<Word>(in, i), values, 32 * sizeof(Word));
    else blend(operand<Word>(in, i), values);
  }
  void blend(u32* to, const u32* from) const;
  void blend(u64* to, const u64* from) const;

  // where returns the active lanes in which a predicate holds.
  u32 where(const Instruction& in, int i) const;

  void for_active(auto f) const {
    for (u32 rest = active; rest; rest &= rest - 1) f(__builtin_ctz(rest));
  }
};

}  // namespace sim
