/* A symmetric matrix, of which one triangle is stored, as a source of panels. */
#ifndef WEFT_SYMMETRIC_H
#define WEFT_SYMMETRIC_H

#include "src/packing/source.h"

/* The strides reach the stored values as (line, k) with line >= k. */
weft_source weft_symmetric_source(const weft_kernel *kernel, weft_side side, const void *data, ptrdiff_t line_stride,
                                  ptrdiff_t step);

#endif
