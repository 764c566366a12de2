// The driver API over the simulated GPU. It is as strict as the documentation allows: a call needs a current context
// on its thread, queued work runs only when the host waits for it, and a kernel's fault spoils the context.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "program.h"

using namespace sim;

const Model* sim::model;

namespace {

constexpr size_t memory_size = 512 << 20;
constexpr int most_shared = 99 << 10;  // for a block, on the GPUs that have least

// WICK_SIMULATED_GPU names one of these. The first is the default.
constexpr Model models[] = {
    {.name = "A100", .major = 8, .products = 8, .alignment_bits = 1, .least_exponent = -132},
    {.name = "H100", .major = 9, .products = 16, .alignment_bits = 2, .least_exponent = -133},
};

// Command is a launch, or a copy if it has no kernel.
struct Command {
  Launch launch;
  std::vector<char> args;
  void* dst;
  const void* src;
  size_t size;
};
using Graph = std::vector<Command>;

struct Stream {
  Graph queue;
  Graph* capture;
};

using Allocations = std::map<const char*, size_t>;

struct Context {
  int references;
  Result fault;
  Allocations device, pinned;
  size_t used;
} primary;

std::mutex mutex;
bool initialized;
thread_local Context* current;
thread_local bool capturing;

bool holds(const Allocations& allocations, const void* p, size_t size) {
  auto after = allocations.upper_bound((const char*)p);
  if (after == allocations.begin()) return false;
  --after;
  return (const char*)p + size <= after->first + after->second;
}

Result enqueue(Stream* stream, const Command& command) {
  (stream->capture ? *stream->capture : stream->queue).push_back(command);
  return Success;
}

Result enqueue_copy(Stream* stream, void* dst, const void* src, size_t size) {
  return enqueue(stream, {{}, {}, dst, src, size});
}

// Appends a kernel's name to the file that WICK_SIMULATED_LAUNCHES names, the first time that it runs.
void record(const Kernel& kernel) {
  static const char* path = getenv("WICK_SIMULATED_LAUNCHES");
  static std::set<std::string> recorded;
  if (!path || !recorded.insert(kernel.name).second) return;
  if (FILE* file = fopen(path, "a")) fprintf(file, "%s\n", kernel.name.c_str()), fclose(file);
}

void drain(Stream* stream) {
  for (auto& c : stream->queue) {
    if (c.launch.kernel)
      record(*c.launch.kernel), primary.fault = run(c.launch, c.args.data());
    else if (holds(primary.device, c.dst, c.size) || holds(primary.device, c.src, c.size))
      memcpy(c.dst, c.src, c.size);
    else
      primary.fault = IllegalAddress;  // freed since the copy was queued
    if (primary.fault) break;
  }
  stream->queue.clear();
}

}  // namespace

#define API extern "C" __attribute__((visibility("default"))) int
#define LOCK                  \
  std::lock_guard lock(mutex); \
  if (!initialized) return NotInitialized
#define ENTER                                                   \
  LOCK;                                                         \
  if (!current || !current->references) return InvalidContext; \
  if (current->fault) return current->fault
#define ENTER_UNCAPTURED \
  ENTER;                 \
  if (capturing) return CaptureUnsupported

API cuInit(unsigned flags) {
  std::lock_guard lock(mutex);
  const char* name = getenv("WICK_SIMULATED_GPU");
  for (auto& m : models)
    if (!flags && (!name || !*name || strcmp(name, m.name) == 0)) return model = &m, initialized = true, Success;
  return InvalidValue;
}

API cuDriverGetVersion(int* version) { return *version = 12000, Success; }

API cuGetErrorName(int result, const char** name) {
  switch (result) {
    case InvalidValue: return *name = "CUDA_ERROR_INVALID_VALUE", Success;
    case InvalidContext: return *name = "CUDA_ERROR_INVALID_CONTEXT", Success;
    case InvalidPtx: return *name = "CUDA_ERROR_INVALID_PTX", Success;
    case NotFound: return *name = "CUDA_ERROR_NOT_FOUND", Success;
    case IllegalAddress: return *name = "CUDA_ERROR_ILLEGAL_ADDRESS", Success;
    case IllegalInstruction: return *name = "CUDA_ERROR_ILLEGAL_INSTRUCTION", Success;
    case MisalignedAddress: return *name = "CUDA_ERROR_MISALIGNED_ADDRESS", Success;
    case LaunchFailed: return *name = "CUDA_ERROR_LAUNCH_FAILED", Success;
    default: return *name = nullptr, InvalidValue;
  }
}

API cuDeviceGetCount(int* count) { LOCK; return *count = 1, Success; }
API cuDeviceGet(int* device, int ordinal) { LOCK; return *device = 0, ordinal ? InvalidDevice : Success; }
API cuDeviceGetName(char* name, int size, int) { LOCK; return snprintf(name, size, "Simulated %s", model->name), Success; }
API cuDeviceTotalMem_v2(size_t* size, int) { return *size = memory_size, Success; }

API cuDeviceGetAttribute(int* value, int attribute, int) {
  LOCK;
  switch (attribute) {
    case 16: return *value = 4, Success;  // multiprocessors
    case 75: return *value = model->major, Success;  // compute capability
    case 76: return *value = 0, Success;
    default: return InvalidValue;
  }
}

API cuDevicePrimaryCtxRetain(Context** context, int) { LOCK; return primary.references++, *context = &primary, Success; }

API cuDevicePrimaryCtxRelease_v2(int) {
  LOCK;
  if (primary.references == 0) return InvalidContext;
  if (--primary.references > 0) return Success;
  for (auto [p, size] : primary.device) release((void*)p, size);
  for (auto [p, size] : primary.pinned) free((void*)p);
  primary = {};
  return Success;
}

API cuCtxSetCurrent(Context* context) { LOCK; return current = context, Success; }

API cuMemAlloc_v2(void** p, size_t size) {
  ENTER_UNCAPTURED;
  if (size == 0) return InvalidValue;
  if (size > memory_size - primary.used || !(*p = allocate(size))) return OutOfMemory;
  primary.used += primary.device[(char*)*p] = size;
  return Success;
}

API cuMemFree_v2(char* p) {
  ENTER_UNCAPTURED;
  auto allocation = primary.device.extract(p);
  if (!allocation) return InvalidValue;
  release(p, allocation.mapped());
  primary.used -= allocation.mapped();
  return Success;
}

API cuMemAllocHost_v2(void** p, size_t size) {
  ENTER_UNCAPTURED;
  primary.pinned[(char*)(*p = malloc(size))] = size;
  return Success;
}

API cuMemFreeHost(char* p) {
  ENTER_UNCAPTURED;
  return primary.pinned.erase(p) ? free(p), Success : InvalidValue;
}

API cuMemcpyHtoDAsync_v2(void* dst, const void* src, size_t size, Stream* stream) {
  ENTER;
  if (!holds(primary.device, dst, size) || !holds(primary.pinned, src, size)) return InvalidValue;
  return enqueue_copy(stream, dst, src, size);
}

API cuMemcpyDtoHAsync_v2(void* dst, const void* src, size_t size, Stream* stream) {
  ENTER;
  if (!holds(primary.pinned, dst, size) || !holds(primary.device, src, size)) return InvalidValue;
  return enqueue_copy(stream, dst, src, size);
}

API cuModuleLoadDataEx(Module** module, const char* ptx, unsigned count, const int* options, void** values) {
  ENTER_UNCAPTURED;
  if (count != 0 && (count != 2 || options[0] != 5 || options[1] != 6)) return InvalidValue;  // only the log of errors
  *module = new Module;
  try {
    return (*module)->load(ptx), Success;
  } catch (const std::string& why) {
    if (count != 0) snprintf((char*)values[0], (size_t)values[1], "%s", why.c_str());
    return delete *module, InvalidPtx;
  }
}

API cuModuleLoadData(Module** module, const char* ptx) { return cuModuleLoadDataEx(module, ptx, 0, nullptr, nullptr); }

API cuModuleUnload(Module* module) { ENTER_UNCAPTURED; return delete module, Success; }

API cuModuleGetFunction(Kernel** kernel, Module* module, const char* name) {
  ENTER;
  auto found = module->kernels.find(name);
  if (found == module->kernels.end()) return NotFound;
  return *kernel = &found->second, Success;
}

// Only the limit on dynamic shared memory is simulated.
API cuFuncSetAttribute(Kernel* kernel, int attribute, int value) {
  ENTER;
  if (attribute != 8 || value < 0 || value > most_shared - int(kernel->static_shared)) return InvalidValue;
  return kernel->dynamic_shared_limit = value, Success;
}

API cuLaunchKernel(const Kernel* kernel, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threads_y,
                   unsigned threads_z, unsigned shared_bytes, Stream* stream, void** parameters, void** extra) {
  ENTER;
  if (x == 0 || x > 0x7fffffff || y == 0 || y > 65535 || z == 0 || z > 65535) return InvalidValue;
  if (threads == 0 || threads > kernel->max_threads || !parameters == !extra) return InvalidValue;
  if (shared_bytes > kernel->dynamic_shared_limit) return InvalidValue;
  if (threads % 32 || threads_y != 1 || threads_z != 1) return InvalidValue;  // not simulated
  size_t size = kernel->regions[0].size;
  if (extra && (extra[0] != (void*)1 || extra[2] != (void*)2 || extra[4] || *(size_t*)extra[3] != size)) return InvalidValue;
  auto args = (const char*)(extra ? extra[1] : parameters[0]);
  return enqueue(stream, {{kernel, {x, y, z}, threads, shared_bytes}, {args, args + size}, nullptr, nullptr, 0});
}

API cuStreamCreate(Stream** stream, unsigned) { ENTER; return *stream = new Stream{}, Success; }
API cuStreamDestroy_v2(Stream* stream) { ENTER; return delete stream, Success; }

API cuStreamSynchronize(Stream* stream) {
  ENTER_UNCAPTURED;
  drain(stream);
  return primary.fault;
}

API cuStreamBeginCapture_v2(Stream* stream, int) {
  ENTER;
  if (stream->capture) return IllegalState;
  return stream->capture = new Graph, capturing = true, Success;
}

API cuStreamEndCapture(Stream* stream, Graph** graph) {
  ENTER;
  if (!stream->capture || !capturing) return IllegalState;
  return *graph = stream->capture, stream->capture = nullptr, capturing = false, Success;
}

API cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long) {
  ENTER;
  return *executable = new Graph(*graph), Success;
}

API cuGraphLaunch(Graph* executable, Stream* stream) {
  ENTER_UNCAPTURED;
  for (auto& command : *executable) enqueue(stream, command);
  return Success;
}

API cuGraphDestroy(Graph* graph) { ENTER; return delete graph, Success; }
API cuGraphExecDestroy(Graph* executable) { ENTER; return delete executable, Success; }
