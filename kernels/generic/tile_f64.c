#define VEC_BITS 64
#include "kernels/generic/tile.inc"
