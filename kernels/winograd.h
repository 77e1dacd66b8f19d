/* Winograd's transforms for 3x3 filters, vectorised over channels. F(m x m, 3x3) turns a window of (m + 2)^2 pixels
 * into as many points, and their products with the filter's points into m x m outputs. Strides are in bytes. */
#ifndef WEFT_WINOGRAD_H
#define WEFT_WINOGRAD_H

#include "kernels/tile.h"

/* Where one tile's pixels lie. Pixel (i, j) is `origin + i * row + j * column` from the tensor's start, and exists
 * if top <= i < bottom and left <= j < right. The others count as zeros in an input, and are not written in an
 * output, where top and left are 0. */
typedef struct weft_winograd_tile {
    ptrdiff_t origin, row, column;
    int top, bottom, left, right;
    int64_t channels;
} weft_winograd_tile;

/* Point p lies at points + p * point, with its channels side by side and rounded up to whole vectors. */
typedef struct weft_winograd_transforms {
    /* Tap t, of nine, holds `count` values at taps + t * count. count is a multiple of the vector's lanes. */
    void (*filter)(const float *taps, int64_t count, char *points, ptrdiff_t point);

    void (*input)(const weft_winograd_tile *tile, const char *input, char *points, ptrdiff_t point);

    /* Writes to out->d, adding out->bias[channel] if flagged as a column bias, out->c if flagged, and the
     * activation. */
    void (*output)(const weft_winograd_tile *tile, const weft_output *out, const char *points, ptrdiff_t point);
} weft_winograd_transforms;

typedef struct weft_winograd_routines {
    weft_winograd_transforms f2, f4;
} weft_winograd_routines;

#endif
