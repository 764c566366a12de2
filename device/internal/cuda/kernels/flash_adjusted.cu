// Flash attention with a soft cap or a bias.
#include "flash.cuh"

FLASH(f16_adjusted, F16, true)
FLASH(f32_adjusted, F32, true)
