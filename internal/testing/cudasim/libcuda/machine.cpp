// Runs a grid a block at a time, and a block a warp at a time. A warp runs as far ahead as it may, so a thread that
// reads without a barrier finds poison or stale data every time, not once in a while.
#include "machine.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include <map>
#include <vector>

// Saves the registers that a call preserves, and resumes the fiber whose stack pointer is `to`.
extern "C" void switch_fiber(void** from, void* to);
asm(R"(
  .pushsection .text
  .hidden switch_fiber
switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");

namespace sim {

Thread* thread;
Dim block_index, block_size, grid_size;

namespace {

constexpr size_t page = 4096, guard = 16 * page;
constexpr int most_threads = 1024;
constexpr size_t stack_size = 64 * 1024 + 320;  // the odd size spreads the stacks over the cache's sets

struct Copy { void* dst; const void* src; int group; };

const Kernel* kernels;
const Kernel* running;
const void* running_args;
unsigned reserved_bytes;
Thread scheduler, threads[most_threads];
alignas(16) char stacks[most_threads][stack_size];
std::vector<Copy> copies[most_threads];
unsigned long long blocks_run;

pthread_t device_thread;  // the one that is running a kernel
sigjmp_buf abandon;
struct sigaction host_handlers[NSIG];

size_t round_up(size_t n, size_t unit) { return (n + unit - 1) / unit * unit; }

void start_thread() {
  running->body(running_args);
  meet(Exit, nullptr);
}

// Runs a warp until it exits or reaches a barrier.
Meeting run_warp(Thread* lanes, bool backwards) {
  for (;;) {
    thread = &lanes[backwards ? 31 : 0];
    switch_fiber(&scheduler.stack_pointer, thread->stack_pointer);
    Meeting meeting = lanes[0].meeting;
    for (int i = 1; i < 32; i++)
      if (lanes[i].meeting != meeting) fail(IllegalInstruction, "the lanes of a warp wait at different instructions");
    if (meeting == Exit || meeting == Barrier) return meeting;
    perform(lanes);
  }
}

void run_block() {
  // Every other block runs backwards, so that no order between threads can be relied on.
  bool backwards = ++blocks_run % 2;
  for (unsigned i = 0; i < block_size.x; i++) {
    void** top = (void**)(stacks[i] + stack_size);
    top[-2] = (void*)start_thread;  // under it are the six registers that switch_fiber pops
    bool last = i % 32 == (backwards ? 0 : 31);
    threads[i] = {top - 8, last ? &scheduler : &threads[backwards ? i - 1 : i + 1], {i, 0, 0}, Exit, nullptr, 0};
    copies[i].clear();
  }
  for (int warps = block_size.x / 32, exited = 0; exited == 0;) {
    for (int i = 0; i < warps; i++) exited += run_warp(&threads[32 * (backwards ? warps - 1 - i : i)], backwards) == Exit;
    if (exited != 0 && exited != warps) fail(IllegalInstruction, "only part of a block reached a barrier");
  }
}

void on_signal(int signal, siginfo_t* info, void* context) {
  if (!running || !pthread_equal(pthread_self(), device_thread))
    return host_handlers[signal].sa_sigaction(signal, info, context);  // the Go runtime's
  pthread_sigmask(SIG_SETMASK, &((ucontext_t*)context)->uc_sigmask, nullptr);  // as returning would
  if (signal == SIGSEGV) fail(IllegalAddress, "access out of bounds");
  if (signal == SIGFPE) fail(IllegalInstruction, "integer division by zero");
  fail(MisalignedAddress, "misaligned access");  // the trap of -fsanitize=alignment
}

bool catch_signals() {
  struct sigaction action = {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (int signal : {SIGSEGV, SIGFPE, SIGILL}) sigaction(signal, &action, &host_handlers[signal]);
  return true;
}

}  // namespace

Kernel::Kernel(const char* name, void (*body)(const void*), size_t args_size, unsigned max_threads)
    : name(name), body(body), args_size(args_size), max_threads(max_threads), next(kernels) {
  kernels = this;
}

const Kernel* Kernel::find(const char* name) {
  const Kernel* k = kernels;
  while (k && strcmp(k->name, name) != 0) k = k->next;
  return k;
}

void meet(Meeting meeting, void* operands) {
  Thread* self = thread;
  self->meeting = meeting;
  self->operands = operands;
  thread = self->next;
  switch_fiber(&self->stack_pointer, thread->stack_pointer);
}

// The destination is poison from the start of a copy until the wait, which is all that the hardware promises.
void copy_async(void* dst, const void* src, bool valid) {
  if (((size_t)dst | (size_t)src) % 16) fail(MisalignedAddress, "misaligned cp.async");
  memset(dst, 0xff, 16);
  static const char zeros[16] = {};
  copies[thread->index.x].push_back({dst, valid ? src : zeros, thread->groups});
}

void wait_copies(int pending) {
  auto& queue = copies[thread->index.x];
  auto copy = queue.begin();
  for (; copy != queue.end() && copy->group < thread->groups - pending; ++copy) memcpy(copy->dst, copy->src, 16);
  queue.erase(queue.begin(), copy);
}

SharedVariable::SharedVariable(size_t size) : size(size), memory(allocate(size)) {}

void* SharedVariable::address() {
  if (block != blocks_run) memset(memory, 0xff, size);
  block = blocks_run;
  return memory;
}

void* reserved_shared(size_t size) {
  if (size > reserved_bytes) fail(IllegalAddress, "too little shared memory");
  static std::map<unsigned, SharedVariable> by_size;
  return by_size.try_emplace(reserved_bytes, reserved_bytes).first->second.address();
}

void fail(Result result, const char* why) {
  fprintf(stderr, "simulated GPU: %s in %s, block (%u, %u, %u)\n", why, running->name, block_index.x, block_index.y,
          block_index.z);
  siglongjmp(abandon, result);
}

Result run(const Kernel& kernel, Dim grid, unsigned thread_count, const void* args, unsigned shared_bytes) {
  [[maybe_unused]] static bool caught = catch_signals();
  device_thread = pthread_self();
  running = &kernel;
  running_args = args;
  reserved_bytes = shared_bytes;
  grid_size = grid;
  block_size = {thread_count, 1, 1};
  int result = sigsetjmp(abandon, 0);
  if (result == Success)
    for (block_index.z = 0; block_index.z < grid.z; block_index.z++)
      for (block_index.y = 0; block_index.y < grid.y; block_index.y++)
        for (block_index.x = 0; block_index.x < grid.x; block_index.x++) run_block();
  running = nullptr;
  return Result(result);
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
