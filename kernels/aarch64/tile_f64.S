#define SUMS SUMS_F64
#include "kernels/aarch64/tile.inc"

TILE_KERNEL weft_tile_f64_8x6_neon
