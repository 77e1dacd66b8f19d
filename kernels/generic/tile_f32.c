#define VEC_BITS 32
#include "kernels/generic/tile.inc"
