// Finds races on shared memory: two threads whose accesses start at the same byte, one of them a write, with no
// barrier between them. Between the lanes of a warp, bar.warp.sync is one too.
#pragma once

#include "machine.h"

namespace sim {

enum Access : u8 { Read, Write, Atomic };

// Thread numbers a thread in its block.
using Thread = u32;

// Time passes at each barrier.
inline struct Timeline {
  u32 now, last_barrier, last_sync[32];

  void pass_barrier() { last_barrier = ++now; }
  void synchronise(int warp) { last_sync[warp] = ++now; }
} timeline;

// Visit records who touched a byte, and when.
struct Visit {
  static constexpr u8 several = 0xff;

  u32 time;
  u8 warp, lane;  // or several

  // Whether nothing orders it before what this thread does now.
  bool is_concurrent(Thread thread) const {
    return time >= timeline.last_barrier && (warp != thread / 32 || (lane != thread % 32 && time >= timeline.last_sync[warp]));
  }
};

struct History {
  Visit write, read;

  void add(Access access, Thread thread) {
    if (write.is_concurrent(thread)) fail(LaunchFailed, "a race with another thread's write");
    Visit visit = {timeline.now, u8(thread / 32), u8(thread % 32)};
    if (read.is_concurrent(thread)) {
      if (access != Read) fail(LaunchFailed, "a race with another thread's read");
      visit = {timeline.now, read.warp == visit.warp ? read.warp : Visit::several, Visit::several};
    }
    if (access != Atomic) (access == Read ? read : write) = visit;
  }
};

}  // namespace sim
