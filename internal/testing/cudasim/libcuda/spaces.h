// The address spaces. A global address is the host's, and guard pages bound it. Shared, local and param addresses
// name a region by their upper bits and are checked to the byte. The generic form of such an address has its space in
// the top byte, so an address that is used in the wrong space faults.
#pragma once

#include "instruction.h"
#include "races.h"

namespace sim {

constexpr int region_bits = 20, space_shift = 56;

// Memory is that of a region of the running kernel.
struct Memory {
  Space space;
  u64 address, size;
  char* bytes;
  History* history;  // of the bytes at multiples of four, then of those after them, and so on
};

// The entries of regions that do not exist have a size of 0.
inline Memory memories[1024];

// These prepare the regions for a launch, and poison them for each block.
void start_launch(const Launch& launch, const void* args);
void start_block();

// locate checks an access, whose size is a power of two, and returns where its bytes are.
[[gnu::always_inline]] inline char* locate(Space space, u64 address, u32 size, Access access, Thread thread) {
  if (address & (size - 1)) fail(MisalignedAddress, "misaligned access");
  if (space == Global || (space == Generic && address >> space_shift == 0)) {
    // Regions lie below 4 GiB, where the host's own heap may be too. Global memory is mapped far above.
    if (access != Probe && address >> 32 == 0) fail(IllegalAddress, "access out of bounds");
    if (access != Probe) add_global(address, access, thread);
    return (char*)address;
  }
  if (space == Generic) space = Space(address >> space_shift), address -= u64(space) << space_shift;
  const Memory& m = memories[(address >> region_bits) % 1024];
  u64 offset = address - m.address;
  if (m.space != space || offset >= m.size || offset + size > m.size) fail(IllegalAddress, "access out of bounds");
  if (space == Shared) m.history[(size < 4 ? offset % 4 * (m.size / 4 + 1) : 0) + offset / 4].add(access, thread);
  if (space == Param && access != Read) fail(IllegalAddress, "a write to the kernel's parameter");
  return m.bytes + offset + (space == Local ? thread * m.size : 0);
}

// forget_copies drops the unfinished cp.async of the block before.
void forget_copies(const Warp& warp);

}  // namespace sim
