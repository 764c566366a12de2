// Runs a grid a block at a time, and a block a warp at a time. A warp runs as far ahead as it may, so a thread that
// reads without a barrier finds poison or stale data every time, not once in a while.
#include <immintrin.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "program.h"
#include "spaces.h"

namespace sim {
namespace {

// Path is those lanes of a warp that are at the same instruction.
struct Path {
  int at;
  u32 lanes;
  bool waiting;  // for other lanes to reach it
};

struct RunningWarp : Warp {
  std::vector<Slot> registers;
  std::vector<Path> paths;  // all but the one that is running

  void park(int at, u32 lanes, bool waiting = false) {
    for (Path& path : paths)
      if (path.at == at) return void(path = {at, path.lanes | lanes, false});
    paths.push_back({at, lanes, waiting});
  }
} warps[32];

const Launch* running;
const Instruction* current;
Dim block;
u64 blocks_run;

pthread_t device_thread;  // the one that is running a kernel
sigjmp_buf abandon;
struct sigaction host_handler;

// Returns the lanes that must all be at an instruction before it runs.
u32 lanes_needed(const Warp& warp, const Instruction& in) {
  if (in.operation.flow != Members) return all_lanes;
  u32 *members = warp.operand(in, in.operation.operands - 1), needed = 0;
  if (*members == all_lanes && warp.active == all_lanes) return all_lanes;
  warp.for_active([&](int lane) {
    if (!(members[lane] >> lane & 1)) fail(IllegalInstruction, "a lane is not in its own member mask");
    needed |= members[lane];
  });
  return needed;
}

void run_rounded(Warp& warp, const Instruction& in) {
  if (in.operation.mxcsr == ToNearest) return in.operation.run(warp, in);
  _mm_setcsr(in.operation.mxcsr);
  in.operation.run(warp, in);
  _mm_setcsr(ToNearest);
}

// Runs the active lanes until they divide, wait, exit or come to `rejoin`. Returns whether they passed a barrier.
bool follow(RunningWarp& warp, int at, int rejoin) {
  for (const Instruction* code = running->kernel->code.data(); at != rejoin; at++) {
    const Instruction& in = *(current = code + at);
    if (in.operation.flow == Straight) [[likely]] {
      in.operation.run(warp, in);
      continue;
    }
    switch (Flow flow = in.operation.flow) {
      case Exit:
        return false;
      case Branch: case BranchIf: case BranchUnless: {
        u32 taken = flow == Branch ? warp.active : flow == BranchIf ? warp.where(in, 0) : warp.active & ~warp.where(in, 0);
        if (taken == 0) break;
        warp.park(in.offset, taken);
        if (taken != warp.active) warp.park(at + 1, warp.active & ~taken);
        return false;
      }
      case WholeWarp: case Members: case Barrier:
        if (lanes_needed(warp, in) & ~warp.active) return warp.park(at, warp.active, true), false;
        [[fallthrough]];
      default:
        run_rounded(warp, in);
        if (flow == Barrier) return warp.park(at + 1, all_lanes), true;
    }
  }
  return warp.park(at, warp.active), false;
}

// Runs a warp until it exits or reaches a barrier, and returns whether it was the barrier. The path that is furthest
// behind goes first, so that divided lanes meet again.
bool run_warp(RunningWarp& warp) {
  while (!warp.paths.empty()) {
    Path* next = nullptr;
    for (Path& path : warp.paths)
      if (!path.waiting && (!next || path.at < next->at)) next = &path;
    if (!next) fail(IllegalInstruction, "only part of a warp reached an instruction that waits for the rest");
    int at = next->at, rejoin = INT_MAX;
    warp.active = next->lanes;
    *next = warp.paths.back();
    warp.paths.pop_back();
    for (Path& path : warp.paths)
      if (path.at > at && path.at < rejoin) rejoin = path.at;
    if (follow(warp, at, rejoin)) return true;
  }
  return false;
}

void run_block() {
  int count = running->threads / 32;
  start_block();
  for (int i = 0; i < count; i++) {
    warps[i].paths = {{0, all_lanes, false}};
    forget_copies(warps[i]);
    for (auto [slot, value] : running->kernel->specials)
      for (int lane = 0; lane < 32; lane++) warps[i].slots[slot].lanes[lane] = value(*running, block, 32 * i + lane);
  }
  bool backwards = ++blocks_run % 2;  // so that no order between warps can be relied on
  for (int waiting = count; waiting > 0; timeline.pass_barrier()) {
    waiting = 0;
    for (int i = 0; i < count; i++) waiting += run_warp(warps[backwards ? count - 1 - i : i]);
    if (waiting != 0 && waiting != count) fail(IllegalInstruction, "only part of a block reached a barrier");
  }
}

// Poisons the registers, and sets the constants.
void start_warp(int index, const Kernel& kernel) {
  RunningWarp& warp = warps[index];
  if (warp.registers.size() < kernel.slots) warp.registers.resize(kernel.slots);
  warp.index = index, warp.slots = warp.registers.data();
  memset(warp.slots, 0xff, kernel.slots * sizeof(Slot));
  for (auto [slot, wide, value] : kernel.constants) {
    if (wide) std::fill_n((u64*)&warp.slots[slot], 32, value);
    else std::fill_n(warp.slots[slot].lanes, 32, value);
  }
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (!running || !pthread_equal(pthread_self(), device_thread))
    return host_handler.sa_sigaction(signal, info, context);  // the Go runtime's
  pthread_sigmask(SIG_SETMASK, &((ucontext_t*)context)->uc_sigmask, nullptr);  // as returning would
  fail(IllegalAddress, "access out of bounds");
}

bool catch_faults() {
  struct sigaction action = {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  return sigaction(SIGSEGV, &action, &host_handler) == 0;
}

void check_barrier(Warp& warp, const Instruction& in) {
  if (*warp.operand(in, 0) != 0) fail(IllegalInstruction, "a barrier other than 0, which is not simulated,");
}

[[gnu::constructor]] void define_control() {
  define({nullptr, 0, 0, Exit}, "exit");
  define({nullptr, 0, 0, Branch}, "bra");
  define({nullptr, 1, 0, BranchIf}, "bra.if");
  define({nullptr, 1, 0, BranchUnless}, "bra.unless");
  for (auto opcode : {"bar.sync", "barrier.sync"}) define({check_barrier, 1, 0, Barrier}, "%s", opcode);
  define({[](Warp& warp, const Instruction&) { timeline.pass_barrier(warp.index); }, 1, 0, Members}, "bar.warp.sync");
  define({[](Warp&, const Instruction&) { fail(LaunchFailed, "trap"); }, 0}, "trap");
}

}  // namespace

void fail(Result result, const char* why) {
  fprintf(stderr, "simulated GPU: %s in %s, at line %d of its PTX, in block (%u, %u, %u)\n", why,
          running->kernel->name.c_str(), current->line, block.x, block.y, block.z);
  siglongjmp(abandon, result);
}

Result run(const Launch& launch, const void* args) {
  [[maybe_unused]] static bool caught = catch_faults();
  start_launch(launch, args);
  for (u32 i = 0; i < launch.threads / 32; i++) start_warp(i, *launch.kernel);
  device_thread = pthread_self();
  running = &launch;
  int result = sigsetjmp(abandon, 0);
  if (result == Success)
    for (block.z = 0; block.z < launch.grid.z; block.z++)
      for (block.y = 0; block.y < launch.grid.y; block.y++)
        for (block.x = 0; block.x < launch.grid.x; block.x++) run_block();
  running = nullptr;
  _mm_setcsr(ToNearest);
  return Result(result);
}

}  // namespace sim
