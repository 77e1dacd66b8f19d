/* Spatial-packed direct convolution. A task copies a block of the input, with its halo, to scratch as
 * [row][column][channel]. The tile kernel then runs over the taps with a few pixels of a row as its rows and output
 * channels in its lanes. NCHW is transposed on the way in and out.
 *
 * A filter too deep for the caches is cut into slices, each a small convolution that adds to the one before. */
#include "src/blocking/split.h"
#include "src/nn/conv_cost.h"
#include "src/nn/conv_geometry.h"
#include "src/nn/lookahead.h"
#include "src/runtime/arithmetic.h"
#include "src/runtime/memory.h"
#include "src/runtime/topology.h"

#include <math.h>
#include <string.h>

enum { VALUE = sizeof(float), BLOCK_PIXELS = 512, MAX_ROW_TILES = 40, MAX_PART = 1024, MAX_VECTOR = 64 };

typedef struct direct {
    weft_conv_geometry g;
    const weft_kernel *kernel;
    int64_t groups, group_in, group_out, panels;
    weft_box slice;
    bool sliced;
    bool one_pass;            /* all the weights stay in L2 */
    int64_t block_h, block_w; /* output pixels of a task, at most */
    int64_t nc;               /* output channels whose slice of weights stays in L2 */
    int64_t part;             /* output channels of a task, at most */
    size_t sums_at, taps_at, scratch_bytes;
    double cycles;                /* for one image */
    _Alignas(64) float weights[]; /* [group][slice][panel][row][column][channel][NR] */
} direct;

/* ---- The input that a block needs, along one axis ---- */

/* Either one stretch that all taps share or, where they lie far apart, one for each. Position i of stretch s holds
 * input `start + s * spacing + i * unit`. Output o finds tap t at position o * out_step + t * tap_step. */
typedef struct halo {
    int64_t stretches, length, start, spacing, unit, out_step, tap_step;
} halo;

static int64_t common_divisor(int64_t a, int64_t b) { return b ? common_divisor(b, a % b) : a; }

static halo halo_of(weft_conv_axis a, int64_t out, int64_t outs, int64_t tap, int64_t taps) {
    int64_t start = out * a.stride + tap * a.dilation - a.pad;
    if (outs == 1) return (halo){1, taps, start, 0, a.dilation, 1, 1};
    int64_t unit = common_divisor(a.stride, a.dilation);
    int64_t shared = ((outs - 1) * a.stride + (taps - 1) * a.dilation) / unit + 1;
    if (shared > taps * outs) return (halo){taps, outs, start, a.dilation, a.stride, 1, outs};
    return (halo){1, shared, start, 0, unit, a.stride / unit, a.dilation / unit};
}

typedef struct range {
    int64_t first, end;
} range;

/* The i below count for which start + i * step lies in [0, size). */
static range inside(int64_t start, int64_t step, int64_t count, int64_t size) {
    if (start >= 0 && start + (count - 1) * step < size) return (range){0, count};
    int64_t first = weft_clamp(weft_ceil_div(-start, step), 0, count);
    return (range){first, weft_clamp(weft_ceil_div(size - start, step), first, count)};
}

/* Of `taps` taps from `tap`, those that do not lie wholly in the padding for outputs [out, out + outs). */
static range useful_taps(weft_conv_axis a, int64_t out, int64_t outs, int64_t tap, int64_t taps) {
    int64_t reach = (outs - 1) * a.stride;
    return inside(out * a.stride + reach + tap * a.dilation - a.pad, a.dilation, taps, a.in + reach);
}

/* ---- Planning ---- */

/* One register tile's input for a slice should stay in L1. Taps go before channels, down to a useful run of these. */
static weft_box slice_for(const direct *p, const weft_topology *caches) {
    int64_t depth = weft_clamp((int64_t)caches->l1 / VALUE / p->kernel->mr, 256, 2048);
    int64_t taps = p->g.y.kernel * p->g.x.kernel;
    int64_t most = weft_max(32, depth / taps);
    weft_box slice = {.channels = p->group_in <= most ? p->group_in : weft_even_block(p->group_in, most, 16)};
    slice.columns = weft_even_block(p->g.x.kernel, depth / slice.channels, 1);
    slice.rows = weft_even_block(p->g.y.kernel, depth / slice.channels / slice.columns, 1);
    return slice;
}

/* The share of an axis's taps that is computed, where `width` outputs go together. Judged from a sample. */
static double useful_share(weft_conv_axis a, int64_t width) {
    int64_t step = weft_max(1, a.out / width / 64) * width, useful = 0, all = 0;
    for (int64_t out = 0; out < a.out; out += step) {
        range taps = useful_taps(a, out, weft_min(width, a.out - out), 0, a.kernel);
        useful += taps.end - taps.first;
        all += a.kernel;
    }
    return (double)useful / (double)all;
}

static double cycles_for(const direct *p, double staged_values) {
    enum { TAP_STEPS = 1 }; /* the cost of moving to the next tap */
    const weft_conv_geometry *g = &p->g;
    int64_t depth = weft_box_volume(p->slice), taps = p->slice.rows * (p->slice.channels < 16 ? 1 : p->slice.columns);
    double slices = (double)(g->y.kernel * g->x.kernel * p->group_in) / (double)depth;
    double rows = (double)(g->y.out * g->x.out) / (double)p->block_w, blocks = rows / (double)p->block_h;
    double useful = (double)(depth + taps * TAP_STEPS) * useful_share(g->y, 1) * useful_share(g->x, p->kernel->mr);
    double cycles = slices * rows * weft_cost_of_tiles(p->kernel, p->block_w, p->group_out, llround(useful), false);
    cycles += slices * blocks * weft_cost_of_copying(p->kernel->isa, staged_values, p->g.planar);
    if (p->g.planar) cycles += weft_cost_of_copying(p->kernel->isa, (double)(g->y.out * g->x.out * p->group_out), true);
    double weights = slices * (double)(depth * p->group_out * p->groups * VALUE);
    return cycles * (double)p->groups + weft_cost_of_streaming(weights, blocks);
}

static void lay_out(const weft_conv_layer *layer, direct *p) {
    const weft_topology *caches = weft_get_topology();
    *p = (direct){.g = weft_conv_geometry_of(layer),
                  .groups = layer->desc.groups,
                  .group_in = layer->group_in,
                  .group_out = layer->group_out};
    p->kernel = weft_conv_kernel_for(p->g.x.out, p->group_out, VALUE);
    int mr = p->kernel->mr, nr = p->kernel->nr;
    p->panels = weft_ceil_div(p->group_out, nr);
    p->slice = slice_for(p, caches);
    int64_t depth = weft_box_volume(p->slice);
    p->sliced = depth < p->g.y.kernel * p->g.x.kernel * p->group_in;
    p->nc = weft_even_block(p->group_out, weft_min((int64_t)caches->l2 / 2 / VALUE / depth, MAX_PART), nr);
    p->one_pass = !p->sliced && p->groups == 1 && p->nc >= p->group_out;
    p->part = p->sliced ? weft_even_block(p->group_out, MAX_PART, nr) : p->nc;
    p->block_w = weft_min(weft_even_block(p->g.x.out, MAX_ROW_TILES * mr, mr), p->g.x.out);
    p->block_h = weft_even_block(p->g.y.out, BLOCK_PIXELS / p->block_w, 1);

    halo y = halo_of(p->g.y, 0, p->block_h, 0, p->slice.rows), x = halo_of(p->g.x, 0, p->block_w, 0, p->slice.columns);
    int64_t rows = y.stretches * y.length, columns = x.stretches * x.length;
    p->sums_at = weft_round_up(rows * (columns * (p->slice.channels * VALUE + 64) + MAX_VECTOR), 64);
    p->taps_at = p->sums_at + (p->g.planar ? p->block_h * p->block_w * weft_conv_pitch(p->part, 0) : 0);
    p->scratch_bytes = p->taps_at + p->slice.rows * p->slice.columns * sizeof(weft_tap);
    p->cycles = cycles_for(p, (double)(rows * columns * p->slice.channels));
}

static double cost(const weft_conv_layer *layer) {
    direct p;
    lay_out(layer, &p);
    return p.cycles * (double)layer->desc.batch;
}

/* Steps through the slices from one of size zero, and returns false after the last. */
static bool next_slice(const direct *p, weft_conv_slice *s) {
    s->channel += s->size.channels;
    if (s->channel == p->group_in) {
        s->channel = 0;
        s->x += s->size.columns;
    }
    if (s->x == p->g.x.kernel) {
        s->x = 0;
        s->y += s->size.rows;
    }
    s->size =
        (weft_box){weft_min(p->slice.rows, p->g.y.kernel - s->y), weft_min(p->slice.columns, p->g.x.kernel - s->x),
                   weft_min(p->slice.channels, p->group_in - s->channel)};
    return s->y < p->g.y.kernel;
}

static int64_t group_weights(const direct *p) {
    return p->g.y.kernel * p->g.x.kernel * p->group_in * p->panels * p->kernel->nr;
}

static void *prepare(const weft_conv_layer *layer, const weft_conv_weights *weights, size_t *scratch_bytes) {
    direct plan;
    lay_out(layer, &plan);
    direct *p = weft_allocate(sizeof plan + plan.groups * group_weights(&plan) * VALUE);
    if (!p) return NULL;
    *p = plan;
    float *to = p->weights;
    for (int64_t group = 0; group < p->groups; group++)
        for (weft_conv_slice s = {0}; next_slice(p, &s);)
            to = weft_conv_pack_filters(weights, p->g.x.kernel, s, group * p->group_out, p->group_out, p->kernel->nr,
                                        to);
    *scratch_bytes = p->scratch_bytes;
    return p;
}

/* ---- One slice of one block ---- */

typedef struct block {
    int64_t y, x, rows, columns; /* of the output */
    weft_conv_slice slice;
    halo along_y, along_x;
    char *staged;
    weft_strides strides; /* of staged */
    weft_tap *taps;
    const float *weights, *next_weights; /* for the channels at hand, and for whatever comes after them */
} block;

static void place_halo(const direct *p, block *b) {
    b->along_y = halo_of(p->g.y, b->y, b->rows, b->slice.y, b->slice.size.rows);
    b->along_x = halo_of(p->g.x, b->x, b->columns, b->slice.x, b->slice.size.columns);
    ptrdiff_t pitch = weft_conv_pitch(b->slice.size.channels, b->along_x.out_step);
    b->strides = (weft_strides){b->along_x.stretches * b->along_x.length * pitch + MAX_VECTOR, pitch, VALUE};
}

/* Rows in the padding stay unwritten, since their taps are always skipped. */
static void stage(const direct *p, const block *b, const char *image) {
    halo y = b->along_y, x = b->along_x;
    weft_strides in = p->g.in, stepped = {in.row * y.unit, in.column * x.unit, in.channel};
    ptrdiff_t pitch = b->strides.column;
    for (int64_t i = 0; i < y.stretches; i++)
        for (int64_t j = 0; j < x.stretches; j++) {
            int64_t top = y.start + i * y.spacing, left = x.start + j * x.spacing;
            range rows = inside(top, y.unit, y.length, p->g.y.in), columns = inside(left, x.unit, x.length, p->g.x.in);
            weft_box box = {rows.end - rows.first, columns.end - columns.first, b->slice.size.channels};
            char *to = b->staged + (i * y.length + rows.first) * b->strides.row + j * x.length * pitch;
            if (box.rows && box.columns) {
                ptrdiff_t from = (top + rows.first * y.unit) * in.row + (left + columns.first * x.unit) * in.column;
                p->kernel->isa->conv->gather(image + from + b->slice.channel * in.channel, stepped, box,
                                             to + columns.first * pitch, b->strides);
            }
            for (int64_t row = 0; row < box.rows && box.columns < x.length; row++, to += b->strides.row) {
                memset(to, 0, columns.first * pitch);
                memset(to + columns.end * pitch, 0, (x.length - columns.end) * pitch);
            }
        }
}

/* Register tiles along a row that one call can compute: they have the same taps, and all but the last are full. */
typedef struct strip {
    int64_t x, columns;
    range taps;
} strip;

static int cut_row(const direct *p, const block *b, strip strips[MAX_ROW_TILES]) {
    int count = 0, mr = p->kernel->mr;
    for (int64_t x = 0, width = 0; x < b->columns; x += width) {
        width = weft_conv_tile_rows(b->columns - x, mr);
        range taps = useful_taps(p->g.x, b->x + x, width, b->slice.x, b->slice.size.columns);
        strip *last = &strips[weft_max(count - 1, 0)];
        if (count && last->columns % mr == 0 && last->taps.first == taps.first && last->taps.end == taps.end)
            last->columns += width;
        else
            strips[count++] = (strip){x, width, taps};
    }
    return count;
}

/* Where the taps of a filter's row lie end to end, they make one long tap. */
static void list_taps(const block *b, range rows, range columns, weft_tile *tile) {
    int64_t channels = b->slice.size.channels, width = columns.end - columns.first;
    ptrdiff_t across = b->along_x.tap_step * b->strides.column, down = b->along_y.tap_step * b->strides.row;
    int64_t joined = across == channels * VALUE ? width : 1;
    tile->tap_count = 0;
    for (int64_t y = rows.first; y < rows.end; y++)
        for (int64_t x = columns.first; x < columns.end; x += joined)
            b->taps[tile->tap_count++] =
                (weft_tap){y * down + x * across, (y * b->slice.size.columns + x) * channels * tile->b_step};
    tile->k = tile->tap_count ? joined * channels : 0;
    tile->taps = tile->tap_count ? b->taps : NULL;
}

/* Multiplies the staged block by n channels' weights. out is at the block's first pixel, with rows out_row apart. */
static void multiply(const direct *p, const block *b, int64_t n, const weft_output *out, ptrdiff_t out_row) {
    strip strips[MAX_ROW_TILES];
    int count = cut_row(p, b, strips);
    weft_tile tile = {.n = n, .a_row = b->along_x.out_step * b->strides.column, .a_step = VALUE, .b = b->weights};
    tile.a_panel = tile.a_row * p->kernel->mr;
    tile.b_step = p->kernel->nr * VALUE;
    tile.b_panel = weft_box_volume(b->slice.size) * tile.b_step;
    /* Skipped taps leave fewer steps, so the weights are fetched a little early. */
    int64_t steps = b->rows * weft_tile_steps(p->kernel, b->columns, n, weft_box_volume(b->slice.size));
    ptrdiff_t weights_bytes = weft_ceil_div(n, p->kernel->nr) * tile.b_panel;
    weft_lookahead ahead = {0};
    if (!p->one_pass) ahead = weft_look_ahead(p->kernel, b->next_weights, weights_bytes, steps - steps / 4);
    for (int64_t y = 0; y < b->rows; y++) {
        range rows = useful_taps(p->g.y, b->y + y, 1, b->slice.y, b->slice.size.rows);
        for (const strip *s = strips; s < strips + count; s++) {
            list_taps(b, rows, s->taps, &tile);
            tile.m = s->columns;
            tile.a = b->staged + y * b->along_y.out_step * b->strides.row + s->x * tile.a_row;
            tile.out = weft_conv_output_at(out, y * out_row + s->x * out->d_row, 0);
            weft_run_looking_ahead(p->kernel, &tile, &ahead);
        }
    }
}

/* ---- Tasks ---- */

typedef struct direct_job {
    const direct *p;
    const weft_conv_call *call;
    int64_t block_h, blocks_y, blocks_x, parts;
} direct_job;

/* Adds a slice to n channels. `final` is the output at the block's first pixel and the first of these channels. NHWC
 * sums grow there, NCHW ones in `sums`. */
static void add_slice(const direct *p, const block *b, int64_t n, const weft_output *final, char *sums,
                      ptrdiff_t sums_pitch) {
    const weft_conv_slice *s = &b->slice;
    bool first = s->y == 0 && s->x == 0 && s->channel == 0;
    bool last = s->y + s->size.rows == p->g.y.kernel && s->x + s->size.columns == p->g.x.kernel &&
                s->channel + s->size.channels == p->group_in;
    weft_output out = *final;
    out.flags = last && !p->g.planar ? (out.flags & ~WEFT_TILE_ADD) | WEFT_TILE_COLUMN_BIAS : 0;
    out.d_row = out.c_row = p->g.planar ? sums_pitch : p->g.out.column;
    if (p->g.planar) out.d = sums;
    if (!first) out.c = out.d;
    if (!first || (!p->g.planar && final->flags & WEFT_TILE_ADD)) out.flags |= WEFT_TILE_ADD;
    if (!p->g.planar) {
        if (!p->one_pass) out.flags |= WEFT_TILE_PREFETCH;
        multiply(p, b, n, &out, p->g.out.row);
        return;
    }
    weft_strides strides = {b->columns * sums_pitch, sums_pitch, VALUE};
    multiply(p, b, weft_round_up(n, p->kernel->isa->vector_bytes / VALUE), &out, strides.row);
    if (last) p->kernel->isa->conv->scatter(sums, strides, (weft_box){b->rows, b->columns, n}, final, p->g.out.row);
}

static void run_task(const void *context, int64_t task, weft_worker *worker) {
    const direct_job *job = context;
    const direct *p = job->p;
    int64_t part = task % job->parts, index = task / job->parts, blocks = job->blocks_y * job->blocks_x;
    int64_t group = index % p->groups, place = index / p->groups % blocks, image = index / p->groups / blocks;
    char *scratch = worker->scratch;
    block b = {.y = place / job->blocks_x * job->block_h, .x = place % job->blocks_x * p->block_w, .staged = scratch};
    b.rows = weft_min(job->block_h, p->g.y.out - b.y);
    b.columns = weft_min(p->block_w, p->g.x.out - b.x);
    b.taps = (weft_tap *)(scratch + p->taps_at);

    int nr = p->kernel->nr;
    weft_span filters = weft_part_of(p->group_out, nr, part, job->parts);
    int64_t first = filters.start, count = filters.count;
    int64_t nc = weft_even_block(count, p->nc, nr);
    const char *input = (const char *)job->call->input + image * p->g.in_image + group * p->group_in * p->g.in.channel;
    const float *weights = p->weights + group * group_weights(p);
    ptrdiff_t corner = image * p->g.out_image + b.y * p->g.out.row + b.x * p->g.out.column;
    while (next_slice(p, &b.slice)) {
        int64_t depth = weft_box_volume(b.slice.size);
        place_halo(p, &b);
        if (p->sliced || worker->memo != index) stage(p, &b, input);
        for (int64_t done = 0; done < count; done += nc) {
            int64_t channel = group * p->group_out + first + done;
            weft_output out = weft_conv_output_at(&job->call->out, corner + channel * p->g.out.channel, channel);
            out.d_row = p->g.out.channel;
            b.weights = weights + (first + done) * depth;
            b.next_weights = b.weights + weft_round_up(weft_min(nc, count - done), nr) * depth;
            if (p->sliced && done + nc >= count) b.next_weights = weights + (p->panels * nr + first) * depth;
            add_slice(p, &b, weft_min(nc, count - done), &out, scratch + p->sums_at + done * VALUE,
                      weft_conv_pitch(weft_round_up(count, nr), 1));
        }
        weights += p->panels * nr * depth;
    }
    worker->memo = index;
}

/* Threads change only how rows and output channels are dealt out, and neither bears on the bits. */
static bool run(const void *prepared, const weft_conv_call *call) {
    const direct *p = prepared;
    int threads = weft_threads_for(p->cycles * (double)call->batch, call->resources);
    direct_job job = {p, call, .blocks_x = weft_ceil_div(p->g.x.out, p->block_w)};
    int64_t columns = call->batch * p->groups * job.blocks_x, least = weft_ceil_div(p->group_out, p->part);
    int64_t wanted = weft_ceil_div(threads, columns * weft_max(least, p->panels / 4));
    job.block_h = weft_min(p->block_h, weft_ceil_div(p->g.y.out, wanted));
    job.blocks_y = weft_ceil_div(p->g.y.out, job.block_h);
    job.parts = weft_conv_parts(columns * job.blocks_y, least, p->panels, threads);
    int64_t tasks = columns * job.blocks_y * job.parts;
    return weft_run_job(&(weft_job){run_task, &job, tasks, threads, p->scratch_bytes, call->resources});
}

const weft_conv_method weft_conv_direct = {"direct", WEFT_CONV_DIRECT, cost, prepare, run};
