// The address spaces. A global address is the host's, and guard pages bound it. Shared, local and param addresses
// name a region by their upper bits and are checked to the byte. The generic form of such an address has its space in
// the top byte, so an address that is used in the wrong space faults.
#pragma once

#include "instruction.h"

namespace sim {

constexpr int region_bits = 20, first_region = 1024, space_shift = 56;

enum Access : u8 { Read, Write, Atomic };

// Thread numbers a thread in its block.
using Thread = int;

// These prepare the regions for a launch, and poison them for each block.
void start_launch(const Launch& launch, const void* args);
void start_block();

// These order the accesses to shared memory before them ahead of those after.
void pass_barrier();
void synchronise(const Warp& warp);

char* locate_in_region(Space space, u64 address, u32 size, Access access, Thread thread);

// locate checks an access, whose size is a power of two, and returns where its bytes are.
inline char* locate(Space space, u64 address, u32 size, Access access, Thread thread) {
  if (address & (size - 1)) fail(MisalignedAddress, "misaligned access");
  if (space == Global || (space == Generic && address >> space_shift == 0)) return (char*)address;
  return locate_in_region(space, address, size, access, thread);
}

// forget_copies drops the unfinished cp.async of the block before.
void forget_copies(const Warp& warp);

}  // namespace sim
