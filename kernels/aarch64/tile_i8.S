// An element of A or B is four signed bytes along k.
#define SUMS SUMS_S32
#include "kernels/aarch64/tile.inc"

// The first core with sdot. Clang 14 ignores ".arch +dotprod", and a .cpu without an extension.
.cpu cortex-a55+simd
TILE_KERNEL weft_tile_i8_8x12_neon
