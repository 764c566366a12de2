// Flash attention, as most models use it.
#include "flash.cuh"

FLASH(f16, F16, false)
FLASH(f32, F32, false)
