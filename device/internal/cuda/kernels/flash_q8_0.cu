// Flash attention to 8-bit pages, with any options.
#include "flash.cuh"

FLASH(q8_0, Q8_0, true)
