// An element of A or B is four signed bytes along k.
#define SUMS SUMS_S32
#include "kernels/aarch64/tile.inc"

// Only sdot is used, which cores have from Armv8.2 on; clang 14 has no name for that extension alone.
.arch armv8.4-a
TILE_KERNEL weft_gemm_int8_8x12_neon_dot
