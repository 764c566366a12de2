// Finds races: two threads whose accesses start at the same byte, one of them a write, with no barrier between them.
// Between the lanes of a warp, bar.warp.sync is one too. Between blocks, only a fence is.
#pragma once

#include "machine.h"

namespace sim {

// A Store is a write that threads may race to make, if they agree on the value. A Probe takes no value.
enum Access : u8 { Read, Write, Store, Atomic, Probe };

// Whether the latest Store races with another. Its maker then compares the values, and clears this.
inline bool contested;

inline void meet_write(Access access, const char* race) {
  if (access != Store) fail(LaunchFailed, race);
  contested = true;
}

// Thread numbers a thread in its block.
using Thread = u32;

// Timeline holds the time, which passes at each of these events, and when each last happened.
inline struct Timeline {
  u32 now, fence, block, barrier, warp_barrier[32];

  void start_launch() { pass_fence(); }
  void start_block() { block = barrier = ++now; }
  void pass_fence() { fence = ++now; }
  void pass_barrier() { barrier = ++now; }
  void pass_barrier(int warp) { warp_barrier[warp] = ++now; }
} timeline;

// Visit records who touched a byte, and when.
struct Visit {
  static constexpr u8 several = 0xff;

  u32 time;
  u8 warp, lane;  // or several

  // Whether nothing orders it before what a thread of the same block does now.
  bool is_concurrent(Thread thread) const {
    if (time < timeline.barrier) return false;
    return warp != thread / 32 || (lane != thread % 32 && time >= timeline.warp_barrier[warp]);
  }

  bool is_from_another_block() const { return time >= timeline.fence && time < timeline.block; }
};

// History is that of one byte, within a block.
struct History {
  Visit write, read;

  void add(Access access, Thread thread) {
    if (write.is_concurrent(thread)) return meet_write(access, "a race with another thread's write");
    Visit visit = {timeline.now, u8(thread / 32), u8(thread % 32)};
    if (read.is_concurrent(thread)) {
      if (access != Read) fail(LaunchFailed, "a race with another thread's read");
      visit = {timeline.now, read.warp == visit.warp ? read.warp : Visit::several, Visit::several};
    }
    if (access != Atomic) (access == Read ? read : write) = visit;
  }
};

// Global memory is too large for a history of every byte. These are the latest, and others are forgotten.
inline struct { u64 address; History history; } global_histories[1 << 15];

inline void add_global(u64 address, Access access, Thread thread) {
  auto& [known, history] = global_histories[(address / 4 + (address >> 12) * 97) % (1 << 15)];
  if (known != address) known = address, history = {};
  if (history.write.is_from_another_block()) return meet_write(access, "a race with another block's write");
  if (!history.read.is_from_another_block()) history.add(access, thread);
  else if (access != Read) fail(LaunchFailed, "a race with another block's read");
}

}  // namespace sim
