/* The parts of the cost model that the general methods share. All figures are cycles of one core. */
#ifndef WEFT_CONV_COST_H
#define WEFT_CONV_COST_H

#include "kernels/kernel.h"

/* An m x n x k product on operands that are close at hand, with its last rows shared evenly. */
double weft_cost_of_tiles(const weft_kernel *kernel, int64_t m, int64_t n, int64_t k, bool packed_a);

/* Whether so many rows of a register tile, a_row bytes apart, fall in one set of L1 that they evict one another. */
bool weft_rows_crowd_a_set(const weft_kernel *kernel, ptrdiff_t a_row);

/* The active instruction set's fp32 kernel for which that is least. Its rows of A lie a_row bytes apart. */
const weft_kernel *weft_conv_kernel_for(int64_t m, int64_t n, ptrdiff_t a_row);

/* Reading weights of this size, `passes` times over. */
double weft_cost_of_streaming(double bytes, double passes);

/* Two things done at once, as arithmetic and prefetching are: a little more than the longer. */
double weft_cost_of_both(double a, double b);

/* Copying this many values, and transposing them on the way or not. */
double weft_cost_of_copying(const weft_isa *isa, double values, bool transposed);

#endif
