// The simulated GPU, as the driver API sees it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace sim {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using s8 = int8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;

// Results of the driver API, with the numbers that cuda.h gives them.
enum Result {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  IllegalState = 401,
  NotFound = 500,
  IllegalAddress = 700,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  LaunchFailed = 719,
  CaptureUnsupported = 900,
};

// Model is what differs between the GPUs that can be simulated. mma.cpp explains the last three fields.
struct Model {
  const char* name;
  int major;           // of its compute capability
  int products;        // that a tensor core adds at once
  int alignment_bits;  // that it keeps, beyond those of f32
  int least_exponent;  // that it aligns to
};

extern const Model* model;

struct Kernel;
struct Dim { u32 x, y, z; };

struct Launch {
  const Kernel* kernel;
  Dim grid;
  u32 threads, shared_bytes;
};

// run executes a grid on the calling thread, and catches its faults. Only one may run at a time.
Result run(const Launch& launch, const void* args);

// fail abandons the running kernel.
[[noreturn]] void fail(Result result, const char* why);

// allocate returns memory that is aligned to 16 bytes and no more, ends at a guard page and reads as NaN or -1.
void* allocate(size_t size);
void release(void* p, size_t size);

}  // namespace sim
