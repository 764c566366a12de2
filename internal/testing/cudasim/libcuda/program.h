// A module of PTX, translated and ready to run.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "instruction.h"

namespace sim {

// Region is a variable in shared, local or param space.
struct Region {
  Space space;
  u32 address, size;  // a size of 0 is set by the launch
};

// An operand that is not a register gets a slot too, filled before the kernel runs.
struct Constant { u16 slot; bool wide; u64 value; };
struct Special { u16 slot; u32 (*value)(const Launch& launch, Dim block, int thread); };

struct Kernel {
  std::string name;
  u32 max_threads, slots;
  u32 static_shared = 0, dynamic_shared_limit;
  std::vector<Region> regions;  // the first is the parameter
  std::vector<Constant> constants;
  std::vector<Special> specials;
  std::vector<Instruction> code;
};

// The shared memory that a block may have without opting in to more.
constexpr u32 default_shared_limit = 48 << 10;

struct Module {
  // It throws a std::string that says what is wrong with the PTX.
  void load(const char* ptx);
  ~Module();

  std::map<std::string, Kernel> kernels;
  std::vector<std::pair<void*, size_t>> globals;
};

// translate returns the form that the Go package ptx describes. It throws as load does.
const std::string& translate(const char* ptx);

}  // namespace sim
