/* Goto's loops on one thread, as the threaded driver calls them. */
#ifndef WEFT_LOOPS_H
#define WEFT_LOOPS_H

#include "src/blocking/product.h"
#include "src/blocking/shared_a.h"

typedef struct weft_part {
    weft_span rows, columns, depth;
    const weft_shared_a *shared_a; /* or NULL, to pack A in scratch */
} weft_part;

/* A is packed a slice of this many rows at a time, just before the kernel first needs it. */
int64_t weft_slice_rows(const weft_product *product);

void weft_run_loops(const weft_product *product, const weft_part *part, void *scratch);

#endif
