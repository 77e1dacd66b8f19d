/* Moving values, straight or transposed. */
#ifndef WEFT_TRANSFER_H
#define WEFT_TRANSFER_H

#include "kernels/vector/vec.h"

VEC_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

VEC_INLINE void copy_values(real *to, const real *from, int64_t count) {
    int64_t i = 0;
    _Pragma("GCC unroll 4") for (; i + VEC_LANES <= count; i += VEC_LANES) vec_store(to + i, vec_load(from + i));
    if (i == count) return;
    if (__builtin_constant_p(count))
        memcpy((void *)(to + i), (const void *)(from + i), (size_t)(count - i) * sizeof(real));
    else
        vec_store_first(to + i, vec_load_first(from + i, (int)(count - i)), (int)(count - i));
}

/* Transposes up to a square of `lines` by `steps` values, and stores `stored` lanes of each step. */
VEC_INLINE void transpose_square(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t line_stride, int64_t lines,
                                 int64_t steps, int64_t stored) {
    vec square[VEC_LANES];
    VEC_UNROLL
    for (int l = 0; l < VEC_LANES; l++)
        square[l] = l < lines ? vec_load_upto((const real *)(from + l * line_stride), steps) : vec_zero();
    vec_transpose(square);
    VEC_UNROLL
    for (int p = 0; p < VEC_LANES; p++)
        if (p < steps) vec_store_upto((real *)(to + p * to_stride), square[p], stored);
}

/* The same along the whole depth of up to VEC_LANES lines. */
VEC_INLINE void transpose_lines(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t line_stride, int64_t depth,
                                int64_t lines, int64_t stored) {
    int64_t p = 0;
    for (; p + VEC_LANES <= depth; p += VEC_LANES) {
        const char *at = from + p * (ptrdiff_t)sizeof(real);
        /* The next lines are each too short a run for the hardware to fetch ahead. */
        if (p * sizeof(real) % 64 == 0) {
            VEC_UNROLL
            for (int l = 0; l < VEC_LANES; l++) __builtin_prefetch(at + (VEC_LANES + l) * line_stride, 0, 2);
        }
        transpose_square(to + p * to_stride, to_stride, at, line_stride, lines, VEC_LANES, stored);
    }
    if (p < depth)
        transpose_square(to + p * to_stride, to_stride, from + p * sizeof(real), line_stride, lines, depth - p, stored);
}

#endif
