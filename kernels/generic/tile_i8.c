/* The portable int8 tile kernel, 4 rows by 8 columns. An element is two values along k, each widened to 16 bits,
 * where their products fit. Sums wrap, as in the other kernels. */
#include "kernels/vector/routines.h"

#include <string.h>

typedef int16_t pairs __attribute__((vector_size(16)));
typedef int32_t signed_lanes __attribute__((vector_size(16)));
typedef uint32_t lanes __attribute__((vector_size(16)));

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")

enum { MR = 4, NV = 2, LANES = 4, NR = NV * LANES, SIZE = 4 };

INLINE uint32_t element_at(const void *base, ptrdiff_t offset) {
    uint32_t element;
    memcpy(&element, (const char *)base + offset, sizeof element);
    return element;
}

INLINE lanes dot_pairs(uint32_t a, lanes b) {
    lanes products = (lanes)((pairs)(lanes){a, a, a, a} * (pairs)b);
    return (lanes)(((signed_lanes)(products << 16) >> 16) + ((signed_lanes)products >> 16));
}

INLINE void add_steps(lanes sums[MR][NV], const weft_tile *tile, ptrdiff_t a, ptrdiff_t b, int64_t rows,
                      int64_t columns) {
    for (int64_t p = 0; p < tile->k; p++, a += tile->a_step, b += tile->b_step) {
        lanes values[NV] = {{0}};
        memcpy(values, (const char *)tile->b + b, (size_t)columns * SIZE);
        UNROLL
        for (int64_t r = 0; r < MR; r++) {
            if (r >= rows) break;
            UNROLL
            for (int v = 0; v < NV; v++) sums[r][v] += dot_pairs(element_at(tile->a, a + r * tile->a_row), values[v]);
        }
    }
}

static void finish(const weft_output *out, uint32_t sum, int64_t i, int64_t j) {
    if (out->flags & WEFT_TILE_ADD) sum += element_at(out->c, i * out->c_row + j * SIZE);
    if (out->flags & WEFT_TILE_COLUMN_BIAS) sum += element_at(out->bias, j * SIZE);
    memcpy((char *)out->d + i * out->d_row + j * SIZE, &sum, SIZE);
}

static void run_tile(const weft_tile *tile, int64_t row, int64_t column) {
    int64_t rows = tile->m - row < MR ? tile->m - row : MR;
    int64_t columns = tile->n - column < NR ? tile->n - column : NR;
    lanes sums[MR][NV] = {{{0}}};
    for (int64_t t = 0; t < (tile->taps ? tile->tap_count : 1); t++) {
        ptrdiff_t a = row / MR * tile->a_panel + (tile->taps ? tile->taps[t].a : 0);
        ptrdiff_t b = column / NR * tile->b_panel + (tile->taps ? tile->taps[t].b : 0);
        /* A constant width turns the copy of B into plain loads. */
        if (columns == NR)
            add_steps(sums, tile, a, b, rows, NR);
        else
            add_steps(sums, tile, a, b, rows, columns);
    }
    uint32_t results[MR][NR];
    memcpy(results, sums, sizeof results);
    for (int64_t r = 0; r < rows; r++)
        for (int64_t j = 0; j < columns; j++) finish(&tile->out, results[r][j], row + r, column + j);
}

void weft_tile_i8_generic(const weft_tile *tile) {
    for (int64_t row = 0; row < tile->m; row += MR)
        for (int64_t column = 0; column < tile->n; column += NR) run_tile(tile, row, column);
}
