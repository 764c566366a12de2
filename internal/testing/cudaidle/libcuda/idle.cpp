// A driver that describes an H100, hands out addresses with no memory behind them, and runs nothing.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define API extern "C" int
#define DOES_NOTHING(name) API name() { return 0; }
#define GIVES_A_HANDLE(name) API name(size_t* handle) { return *handle = ++handles, 0; }

static size_t handles, lowest_address = 1ull << 47;

DOES_NOTHING(cuInit)
DOES_NOTHING(cuGetErrorName)
DOES_NOTHING(cuDeviceGet)
DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuCtxSetCurrent)
DOES_NOTHING(cuMemFree_v2)
DOES_NOTHING(cuMemcpyHtoDAsync_v2)
DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuLaunchKernel)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuStreamSynchronize)
DOES_NOTHING(cuStreamBeginCapture_v2)
DOES_NOTHING(cuStreamEndCapture)
DOES_NOTHING(cuGraphLaunch)
DOES_NOTHING(cuGraphDestroy)
DOES_NOTHING(cuGraphExecDestroy)

GIVES_A_HANDLE(cuDevicePrimaryCtxRetain)
GIVES_A_HANDLE(cuModuleLoadDataEx)
GIVES_A_HANDLE(cuModuleGetFunction)
GIVES_A_HANDLE(cuStreamCreate)
GIVES_A_HANDLE(cuGraphInstantiateWithFlags)

API cuDriverGetVersion(int* version) { return *version = 12000, 0; }
API cuDeviceGetCount(int* count) { return *count = 1, 0; }
API cuDeviceGetName(char* name, int size) { return snprintf(name, size, "Idle GPU"), 0; }
API cuDeviceTotalMem_v2(size_t* size) { return *size = 80ull << 30, 0; }

API cuDeviceGetAttribute(int* value, int attribute) {
  constexpr int multiprocessors = 16, major = 75;
  return *value = attribute == multiprocessors ? 132 : attribute == major ? 9 : 0, 0;
}

// Addresses go down, as those of mappings do on Linux.
API cuMemAlloc_v2(size_t* address, size_t size) { return *address = lowest_address -= (size + 511) / 512 * 512, 0; }
API cuMemAllocHost_v2(void** p, size_t size) { return *p = calloc(size, 1), 0; }
API cuMemFreeHost(void* p) { return free(p), 0; }

// A download gives random words below 256, which pass for token ids and for finite floats. One as short as the back
// end's report of a bad index gives zeros.
API cuMemcpyDtoHAsync_v2(unsigned* dst, size_t, size_t size) {
  constexpr size_t report_size = 24;
  static unsigned state = 1;
  for (size_t i = 0; i < size / 4; i++) dst[i] = size <= report_size ? 0 : (state = state * 1664525 + 1013904223) >> 24;
  return 0;
}
