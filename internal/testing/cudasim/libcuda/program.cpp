// Reads the translator's output, and binds each opcode to its operation.
#include "program.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <string_view>
#include <unordered_map>

namespace sim {
namespace {

// An opcode may have an operation for each number of operands.
auto& operations() {
  static std::unordered_multimap<std::string_view, Operation> all;
  return all;
}

const struct { std::string_view name; decltype(Special::value) value; } specials[] = {
    {"%tid.x", [](const Launch&, Dim, int thread) -> u32 { return thread; }},
    {"%laneid", [](const Launch&, Dim, int thread) -> u32 { return thread % 32; }},
    {"%lanemask_lt", [](const Launch&, Dim, int thread) { return (1u << thread % 32) - 1; }},
    {"%ntid.x", [](const Launch& launch, Dim, int) { return launch.threads; }},
    {"%ctaid.x", [](const Launch&, Dim block, int) { return block.x; }},
    {"%ctaid.y", [](const Launch&, Dim block, int) { return block.y; }},
    {"%ctaid.z", [](const Launch&, Dim block, int) { return block.z; }},
    {"%nctaid.x", [](const Launch& launch, Dim, int) { return launch.grid.x; }},
    {"%nctaid.y", [](const Launch& launch, Dim, int) { return launch.grid.y; }},
    {"%nctaid.z", [](const Launch& launch, Dim, int) { return launch.grid.z; }},
};

struct Loader {
  Module& module;
  const char* at;
  Kernel* kernel = nullptr;
  int line = 0;
  std::unordered_map<std::string_view, u16> presets[2] = {};  // the kernel's, by width

  std::string_view word() {
    while (*at == ' ' || *at == '\n') at++;
    const char* start = at;
    while (*at > ' ') at++;
    return {start, at};
  }

  s64 number() { return atoll(word().data()); }

  [[noreturn]] void refuse(const char* what, std::string_view name) {
    throw "line " + std::to_string(line) + ": " + what + " " + std::string(name);
  }

  void read_global() {
    size_t size = number();
    char* bytes = (char*)memset(allocate(size), 0, size);
    module.globals.push_back({bytes, size});
    while (*at == ' ') *bytes++ = number();
  }

  void read_kernel() {
    std::string name(word());
    kernel = &module.kernels[name];
    kernel->name = name, kernel->max_threads = number(), kernel->slots = number();
    kernel->dynamic_shared_limit = default_shared_limit;
    for (auto& slots : presets) slots.clear();
  }

  void read_region() {
    auto space = word();
    Region region = {space == "shared" ? Shared : space == "local" ? Local : Param, u32(number()), u32(number())};
    kernel->regions.push_back(region);
    if (region.space != Shared) return;
    if (region.size > kernel->dynamic_shared_limit) throw kernel->name + " declares too much shared memory";
    kernel->static_shared += region.size, kernel->dynamic_shared_limit -= region.size;
  }

  void read_instruction() {
    Instruction in = {};
    in.line = line = number();
    auto opcode = word();
    in.offset = number();
    int count = number();
    auto [match, end] = operations().equal_range(opcode);
    if (match == end) refuse("the simulator does not know the instruction", opcode);
    while (match != end && match->second.operands != count) ++match;
    if (match == end) refuse("the simulator does not know these operands of", opcode);
    in.operation = match->second;
    if (in.operation.flow == Straight && in.operation.mxcsr != ToNearest) in.operation.flow = Rounded;
    for (int i = 0; i < count; i++) {
      auto operand = word();
      bool wide = in.operation.wide >> i & 1, is_register = operand[0] == 'r' || operand[0] == 'd';
      if (is_register && wide != (operand[0] == 'd')) refuse("a register has the wrong width for", opcode);
      in.slots[i] = is_register ? atoi(&operand[1]) : preset(operand, wide);
    }
    kernel->code.push_back(in);
  }

  u16 preset(std::string_view operand, bool wide) {
    auto [known, is_new] = presets[wide].try_emplace(operand, kernel->slots);
    u16 slot = known->second;
    if (!is_new) return slot;
    if ((kernel->slots += 1 + wide) > 0xffff) throw kernel->name + " has too many registers and constants";
    if (operand[0] != '%') {
      s64 n = atoll(&operand[1]);
      kernel->constants.push_back({slot, wide, operand[0] == 'g' ? u64(module.globals[n].first) : n});
      return slot;
    }
    for (auto [name, value] : specials)
      if (name == operand && !wide) return kernel->specials.push_back({slot, value}), slot;
    refuse("the simulator does not know the register", operand);
  }
};

}  // namespace

void define(Operation operation, const char* format, ...) {
  char* opcode;
  va_list args;
  va_start(args, format);
  if (vasprintf(&opcode, format, args) < 0) abort();
  va_end(args);
  operations().emplace(opcode, operation);
}

void Module::load(const char* ptx) {
  Loader loader{*this, translate(ptx).c_str()};
  for (auto kind = loader.word(); !kind.empty(); kind = loader.word()) {
    if (kind == "op") loader.read_instruction();
    else if (kind == "region") loader.read_region();
    else if (kind == "kernel") loader.read_kernel();
    else loader.read_global();
  }
}

Module::~Module() {
  for (auto [p, size] : globals) release(p, size);
}

}  // namespace sim
