#include "src/nn/conv_cost.h"

#include "src/nn/conv_geometry.h"
#include "src/runtime/arithmetic.h"
#include "src/runtime/dispatch.h"
#include "src/runtime/topology.h"

#include <math.h>

/* Each step takes as long as its multiply-adds or its loads, at two a cycle, and no less than one's latency. B comes
 * from further away than A, which favours tall tiles. */
static double register_tile(int64_t rows, int64_t vectors, int64_t k) {
    enum { LATENCY = 4, OVERHEAD = 8 };
    if (rows == 0 || vectors == 0) return 0;
    double sums = (double)(rows * vectors);
    double step = fmax(fmax(sums, (double)(rows + vectors)) / 2, LATENCY + 0.3);
    return (double)k * (step + 0.12 * (double)vectors + 0.01 * (double)rows) + sums + OVERHEAD;
}

static double row_of_tiles(const weft_kernel *kernel, int64_t rows, int64_t n, int64_t k) {
    int lanes = kernel->isa->vector_bytes / kernel->size;
    int64_t whole = n / kernel->nr;
    return (double)whole * register_tile(rows, kernel->nr / lanes, k) +
           register_tile(rows, weft_ceil_div(n % kernel->nr, lanes), k);
}

double weft_cost_of_tiles(const weft_kernel *kernel, int64_t m, int64_t n, int64_t k, bool packed_a) {
    enum { CALL = 40 };
    int64_t whole = weft_max(0, m / kernel->mr - 3);
    double cycles = (double)whole * row_of_tiles(kernel, kernel->mr, n, k);
    for (int64_t left = m - whole * kernel->mr; left > 0; left -= weft_conv_tile_rows(left, kernel->mr))
        cycles += row_of_tiles(kernel, weft_conv_tile_rows(left, kernel->mr), n, k);
    return CALL + cycles * (kernel->wants_packed_a && !packed_a ? 1.25 : 1);
}

bool weft_rows_crowd_a_set(const weft_kernel *kernel, ptrdiff_t a_row) {
    enum { WAY_BYTES = 4096, SPARE_WAYS = 6 };
    return weft_min(a_row & -a_row, WAY_BYTES) * kernel->mr > SPARE_WAYS * WAY_BYTES;
}

const weft_kernel *weft_conv_kernel_for(int64_t m, int64_t n, ptrdiff_t a_row) {
    enum { TYPICAL_DEPTH = 256 };
    const weft_kernel *first = weft_main_kernel(WEFT_KERNEL_F32), *best = first;
    double least = INFINITY;
    for (const weft_kernel *const *entry = weft_kernels; *entry; entry++) {
        const weft_kernel *kernel = *entry;
        if (kernel->type != first->type || kernel->isa != first->isa || kernel->features != first->features) continue;
        double cycles = weft_cost_of_tiles(kernel, m, n, TYPICAL_DEPTH, true);
        if (weft_rows_crowd_a_set(kernel, a_row)) cycles *= 2;
        if (cycles < least) {
            least = cycles;
            best = kernel;
        }
    }
    return best;
}

double weft_cost_of_streaming(double bytes, double passes) {
    const double from_l3 = 0.05, from_memory = 0.15; /* a byte */
    const weft_topology *caches = weft_get_topology();
    if (bytes <= (double)caches->l2 / 2) return 0;
    /* A network's other layers want some of L3 too. */
    double missing = fmin(2 * bytes / (double)caches->l3, 1);
    return bytes * passes * (from_l3 + missing * (from_memory - from_l3));
}

double weft_cost_of_both(double a, double b) { return cbrt(a * a * a + b * b * b); }

double weft_cost_of_copying(const weft_isa *isa, double values, bool transposed) {
    double vectors = values * sizeof(float) / isa->vector_bytes;
    return values * 0.1 + vectors * (transposed ? 3 : 1);
}
