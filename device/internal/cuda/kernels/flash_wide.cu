// Flash attention to f16 pages whose heads are up to 256 wide, with any options.
#include "flash.cuh"

KERNEL(flash256_f16, AttendArgs, FlashThreads) { flash<F16, 256, true, false, 64>(a); }
KERNEL(flash256_f16_fast, AttendArgs, FlashThreads) { flash<F16, 256, true, true, 128>(a); }
