#include "spaces.h"

#include <string.h>
#include <sys/mman.h>

#include <vector>

#include "program.h"

namespace sim {
namespace {

constexpr size_t page = 4096, guard = 16 * page;

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

// Storage is kept from one launch to the next. An old history does no harm, since a barrier has passed.
struct Storage {
  std::vector<char> bytes;
  std::vector<History> history;
};

std::vector<Storage> storage;
size_t region_count;

}  // namespace

void start_launch(const Launch& launch, const void* args) {
  timeline.start_launch();
  std::fill_n(memories, region_count, Memory{});
  region_count = launch.kernel->regions.size();
  storage.resize(std::max(storage.size(), region_count));
  for (size_t i = 0; i < region_count; i++) {
    auto [space, address, size] = launch.kernel->regions[i];
    auto& [bytes, history] = storage[i];
    if (size == 0) size = launch.shared_bytes;
    bytes.resize(space == Local ? size * launch.threads : size);
    if (space == Param) memcpy(bytes.data(), args, size);
    if (space == Shared) history.resize(std::max<size_t>(history.size(), size + 4));
    memories[i] = {space, address, size, bytes.data(), history.data()};
  }
}

void start_block() {
  for (size_t i = 0; i < region_count; i++)
    if (memories[i].space != Param) memset(storage[i].bytes.data(), 0xff, storage[i].bytes.size());
  timeline.start_block();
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
