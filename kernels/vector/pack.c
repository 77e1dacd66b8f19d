/* Copies operands into panels. */
#include "kernels/vector/routines.h"
#include "kernels/vector/vec.h"

enum { STEPS_AT_ONCE = 8 };

VEC_INLINE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

VEC_INLINE void copy_values(real *to, const real *from, int64_t count) {
    int64_t i = 0;
    for (; i + VEC_LANES <= count; i += VEC_LANES) vec_store(to + i, vec_load(from + i));
    if (i == count) return;
    if (__builtin_constant_p(count))
        memcpy((void *)(to + i), (const void *)(from + i), (size_t)(count - i) * sizeof(real));
    else
        vec_store_first(to + i, vec_load_first(from + i, (int)(count - i)), (int)(count - i));
}

VEC_INLINE void copy_steps(real *to, const char *from, ptrdiff_t step, int64_t steps, int64_t width, int64_t lines) {
    for (int64_t p = 0; p < steps; p++) {
        for (int64_t line = 0; line < lines; line += 64 / (int64_t)sizeof(real))
            __builtin_prefetch((const real *)(from + (p + STEPS_AT_ONCE) * step) + line);
        copy_values(to + p * width, (const real *)(from + p * step), lines);
    }
}

/* Lines lie side by side already. A few steps at a time cross all panels, so that memory is read in long runs. */
VEC_INLINE void pack_by_copying(weft_pack pack, int64_t width) {
    for (int64_t p = 0; p < pack.depth; p += STEPS_AT_ONCE) {
        int64_t steps = smaller(STEPS_AT_ONCE, pack.depth - p), lines = pack.lines;
        const char *from = (const char *)pack.from + p * pack.step;
        char *to = (char *)((real *)pack.to + p * width);
        for (; lines >= width; lines -= width, from += width * sizeof(real), to += pack.panel)
            copy_steps((real *)to, from, pack.step, steps, width, width);
        if (lines) copy_steps((real *)to, from, pack.step, steps, width, lines);
    }
}

/* Transposes up to a square of values, and stores `stored` lanes of each step. */
VEC_INLINE void transpose_square(real *to, int64_t width, const char *from, ptrdiff_t line_stride, int64_t lines,
                                 int64_t steps, int64_t stored) {
    vec square[VEC_LANES];
    VEC_UNROLL
    for (int l = 0; l < VEC_LANES; l++)
        square[l] = l < lines ? vec_load_upto((const real *)(from + l * line_stride), steps) : vec_zero();
    vec_transpose(square);
    VEC_UNROLL
    for (int p = 0; p < VEC_LANES; p++)
        if (p < steps) vec_store_upto(to + p * width, square[p], stored);
}

VEC_INLINE void transpose_lines(real *to, int64_t width, const char *from, ptrdiff_t line_stride, int64_t depth,
                                int64_t lines, int64_t stored) {
    int64_t p = 0;
    for (; p + VEC_LANES <= depth; p += VEC_LANES) {
        const char *at = from + p * (ptrdiff_t)sizeof(real);
        /* The next lines are each too short a run for the hardware to fetch ahead. */
        if (p * sizeof(real) % 64 == 0) {
            VEC_UNROLL
            for (int l = 0; l < VEC_LANES; l++) __builtin_prefetch(at + (VEC_LANES + l) * line_stride, 0, 2);
        }
        transpose_square(to + p * width, width, at, line_stride, lines, VEC_LANES, stored);
    }
    if (p < depth)
        transpose_square(to + p * width, width, from + p * sizeof(real), line_stride, lines, depth - p, stored);
}

static void pack_by_transposing(weft_pack pack) {
    char *panel = pack.to;
    for (int64_t first = 0; first < pack.lines; first += pack.width, panel += pack.panel) {
        int64_t count = smaller(pack.width, pack.lines - first);
        for (int64_t l = 0; l < count; l += VEC_LANES) {
            const char *from = (const char *)pack.from + (first + l) * pack.line_stride;
            real *to = (real *)panel + l;
            if (count - l >= VEC_LANES)
                transpose_lines(to, pack.width, from, pack.line_stride, pack.depth, VEC_LANES, VEC_LANES);
            else
                transpose_lines(to, pack.width, from, pack.line_stride, pack.depth, count - l, pack.width - l);
        }
    }
}

void VEC_NAME(weft_pack)(const weft_pack *pack) {
    if (pack->line_stride != sizeof(real)) {
        pack_by_transposing(*pack);
        return;
    }
    /* The widths that kernels have become constants. */
    switch (pack->width) {
    case 4: pack_by_copying(*pack, 4); break;
    case 6: pack_by_copying(*pack, 6); break;
    case 8: pack_by_copying(*pack, 8); break;
    case 9: pack_by_copying(*pack, 9); break;
    case 12: pack_by_copying(*pack, 12); break;
    case 14: pack_by_copying(*pack, 14); break;
    case 16: pack_by_copying(*pack, 16); break;
    case 24: pack_by_copying(*pack, 24); break;
    case 32: pack_by_copying(*pack, 32); break;
    case 48: pack_by_copying(*pack, 48); break;
    case 64: pack_by_copying(*pack, 64); break;
    default: pack_by_copying(*pack, pack->width);
    }
}
