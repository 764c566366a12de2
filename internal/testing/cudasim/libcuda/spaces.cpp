#include "spaces.h"

#include <string.h>
#include <sys/mman.h>

#include <vector>

#include "program.h"

namespace sim {
namespace {

constexpr size_t page = 4096, guard = 16 * page;

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

// Visit records who touched a byte of shared memory, and when. Time passes at each barrier.
struct Visit {
  u32 time;
  u8 warp, lane;  // or `several`
};
constexpr u8 several = 0xff;

struct History { Visit write, read; };

u32 now, last_barrier, last_sync[32];

// Whether nothing orders a visit before what a thread does now.
inline bool races(Visit visit, u8 warp, u8 lane) {
  if (visit.time < last_barrier) return false;
  return visit.warp != warp || (visit.lane != lane && visit.time >= last_sync[warp]);
}

inline void visit(History& history, Access access, Thread thread) {
  u8 warp = thread / 32, lane = thread % 32;
  if (races(history.write, warp, lane)) fail(LaunchFailed, "shared memory that another thread wrote, with no barrier between,");
  bool shared_read = races(history.read, warp, lane);
  if (access != Read && shared_read) fail(LaunchFailed, "a write to shared memory that another thread read, with no barrier between,");
  if (access == Write) history.write = {now, warp, lane};
  if (access == Read) history.read = {now, shared_read && history.read.warp != warp ? several : warp, shared_read ? several : lane};
}

// Memory is a region's. Its history has the bytes at multiples of four first, since few accesses start elsewhere.
struct Memory : Region {
  std::vector<char> bytes;
  std::vector<History> history[4];
};

std::vector<Memory> memories;
size_t region_count;

}  // namespace

void start_launch(const Launch& launch, const void* args) {
  region_count = launch.kernel->regions.size();
  if (memories.size() < region_count) memories.resize(region_count);
  for (size_t i = 0; i < region_count; i++) {
    Memory& m = memories[i];
    (Region&)m = launch.kernel->regions[i];
    if (m.size == 0) m.size = launch.shared_bytes;
    m.bytes.resize(m.space == Local ? m.size * launch.threads : m.size);
    if (m.space == Param) memcpy(m.bytes.data(), args, m.size);
    for (auto& history : m.history)
      if (m.space == Shared && history.size() <= m.size / 4) history.resize(m.size / 4 + 1);
  }
}

void start_block() {
  for (size_t i = 0; i < region_count; i++)
    if (memories[i].space != Param) memset(memories[i].bytes.data(), 0xff, memories[i].bytes.size());
  pass_barrier();
}

void pass_barrier() { last_barrier = ++now; }
void synchronise(const Warp& warp) { last_sync[warp.index] = ++now; }

char* locate_in_region(Space space, u64 address, u32 size, Access access, Thread thread) {
  if (space == Generic) space = Space(address >> space_shift), address -= u64(space) << space_shift;
  u64 index = (address >> region_bits) - first_region;
  if (index >= region_count || memories[index].space != space) fail(IllegalAddress, "an address outside its space");
  Memory& m = memories[index];
  u64 offset = address - m.address;
  if (offset >= m.size || offset + size > m.size) fail(IllegalAddress, "access out of bounds");
  if (space == Param && access != Read) fail(IllegalAddress, "a write to the kernel's parameter");
  if (space == Local) offset += thread * m.size;
  if (space == Shared)
    for (u32 word = 0; word * 4 < size; word++) visit(m.history[offset % 4][offset / 4 + word], access, thread);
  return &m.bytes[offset];
}

void* allocate(size_t size) {
  size_t body = round_up(size, page);
  char* base = (char*)mmap(nullptr, body + 2 * guard, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) return nullptr;
  if (mprotect(base + guard, body, PROT_READ | PROT_WRITE) != 0) {
    munmap(base, body + 2 * guard);
    return nullptr;
  }
  memset(base + guard, 0xff, body);
  return base + guard + body - round_up(size, 16);
}

void release(void* p, size_t size) { munmap((char*)p - (size_t)p % page - guard, round_up(size, page) + 2 * guard); }

}  // namespace sim
