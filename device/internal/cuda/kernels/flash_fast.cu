// Flash attention to f16 pages at fast precision.
#include "flash.cuh"

FLASH(f16_fast, F16, false, true)
