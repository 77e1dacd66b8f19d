/* The im2col matrix as a source: patches are written straight into panels, so the whole matrix never exists. */
#ifndef WEFT_IM2COL_H
#define WEFT_IM2COL_H

#include "kernels/conv.h"
#include "src/packing/source.h"

typedef struct weft_im2col_source {
    weft_source source;
    weft_patches patches;
} weft_im2col_source;

/* Operand A for an NHWC image, or B for an NCHW one. The region in patches is ignored. */
weft_im2col_source weft_im2col(const weft_kernel *kernel, weft_side side, const weft_patches *patches);

#endif
