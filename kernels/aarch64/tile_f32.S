#define SUMS SUMS_F32
#include "kernels/aarch64/tile.inc"

TILE_KERNEL weft_tile_f32_8x12_neon
