// The simulated GPU, as kernels and the driver API see it.
#pragma once

namespace sim {

using size_t = decltype(sizeof 0);

struct Dim { unsigned x, y, z; };

// Kernel registers itself when the library loads.
struct Kernel {
  Kernel(const char* name, void (*body)(const void*), size_t args_size, unsigned max_threads);
  static const Kernel* find(const char* name);

  const char* name;
  void (*body)(const void*);
  size_t args_size;
  unsigned max_threads;
  const Kernel* next;
};

// The places where a thread waits for others.
enum Meeting { Exit, Barrier, Shuffle, LoadMatrices, LoadMatricesTransposed, MmaF16, MmaBF16, MmaS8 };

struct ShuffleOperands { unsigned long long value; int bits; };
struct LoadOperands { unsigned* m; const void* row; };
struct MmaOperands { float* c; const unsigned* a; unsigned b[2]; };
struct ByteMmaOperands { int* c; const unsigned* a; unsigned b[2]; };

// Thread is a CUDA thread, run as a fiber.
struct Thread {
  void* stack_pointer;
  Thread* next;  // the fiber to run when this one waits
  Dim index;
  Meeting meeting;
  void* operands;
  int groups;  // of asynchronous copies, committed so far
};

extern Thread* thread;
extern Dim block_index, block_size, grid_size;

// meet suspends the thread until its whole warp, or for a Barrier its whole block, has made the same call.
void meet(Meeting meeting, void* operands);

// perform carries out the instruction at which a warp's 32 lanes have met.
void perform(Thread* lanes);

void copy_async(void* dst, const void* src, bool valid);
void wait_copies(int pending);

// SharedVariable lies between guard pages, and is poisoned anew for each block.
class SharedVariable {
 public:
  explicit SharedVariable(size_t size);
  void* address();

 private:
  size_t size;
  void* memory;
  unsigned long long block = 0;
};

// reserved_shared returns the shared memory that the launch asked for, of which the kernel needs `size` bytes.
void* reserved_shared(size_t size);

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
  CaptureUnsupported = 900,
};

// run executes a grid on the calling thread, and catches its faults. Only one may run at a time.
Result run(const Kernel& kernel, Dim grid, unsigned threads, const void* args, unsigned shared_bytes);

// fail abandons the running kernel.
[[noreturn]] void fail(Result result, const char* why);

// allocate returns memory that is aligned to 16 bytes and no more, ends at a guard page and reads as NaN or -1.
void* allocate(size_t size);
void release(void* p, size_t size);

}  // namespace sim
