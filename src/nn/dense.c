/* Dense plans: one product whose B, the weights, is packed beforehand. The kernel and the blocks along K are fixed in
 * the plan, and nothing else bears on a sum, so a row's bits do not depend on the batch. */
#include "src/blocking/product.h"
#include "src/nn/call.h"
#include "src/runtime/arithmetic.h"
#include "src/runtime/dispatch.h"
#include "src/runtime/error.h"
#include "src/runtime/memory.h"
#include "src/runtime/trace.h"

#include <inttypes.h>
#include <string.h>

/* The bias and then the packed weights follow in the same block. */
struct weft_dense_plan {
    weft_dense_layer layer;
    const weft_kernel *kernel;
    weft_blocks blocks;
    weft_source weights;
    weft_output out; /* without the output and the residual */
    size_t workspace_size;
};

static weft_source input_source(const weft_dense_plan *plan, const void *input, bool packed) {
    ptrdiff_t row = plan->layer.tensors.input_bytes, step = plan->kernel->value_size;
    return (packed ? weft_strided_source : weft_in_place_source)(plan->kernel, WEFT_SIDE_A, input, row, step);
}

static weft_product product_of(const weft_dense_plan *plan, int64_t batch, const weft_source *input) {
    return (weft_product){.kernel = plan->kernel,
                          .m = batch,
                          .n = plan->layer.desc.out_features,
                          .k = plan->layer.desc.in_features,
                          .a = input,
                          .b = &plan->weights,
                          .out = plan->out,
                          .blocks = plan->blocks};
}

static weft_source pack_weights(const weft_dense_desc *d, const weft_kernel *kernel, const void *weights, void *to) {
    ptrdiff_t size = kernel->value_size;
    weft_source given = d->weight_layout == WEFT_IN_OUT
                            ? weft_strided_source(kernel, WEFT_SIDE_B, weights, size, d->out_features * size)
                            : weft_strided_source(kernel, WEFT_SIDE_B, weights, d->in_features * size, size);
    return weft_prepack(&given, d->out_features, d->in_features, to);
}

weft_status weft_dense_create(const weft_dense_desc *desc, const void *weights, const void *bias,
                              weft_dense_plan **plan) {
    weft_dense_layer layer;
    if (weft_check_dense(desc, &layer) != WEFT_OK || !weft_field_given("dense", "weights", weights) ||
        !weft_field_given("dense", "plan", plan))
        return WEFT_INVALID_ARGUMENT;
    const weft_dense_desc *d = &layer.desc;
    if (d->type != WEFT_F32)
        return weft_fail(WEFT_UNSUPPORTED, "dense: type is %s, which the CPU lacks", weft_type_name(d->type));

    const weft_kernel *kernel = weft_kernel_for(WEFT_KERNEL_F32, d->batch, d->out_features);
    size_t bias_bytes = (size_t)d->out_features * sizeof(float);
    size_t bias_at = (size_t)weft_round_up(sizeof(weft_dense_plan), 64);
    size_t weights_at = bias_at + (size_t)weft_round_up((int64_t)bias_bytes, 64);
    size_t bytes = weights_at + weft_panels_bytes(kernel, WEFT_SIDE_B, d->out_features, d->in_features);
    weft_dense_plan *made = weft_allocate(bytes);
    if (!made) return weft_fail(WEFT_OUT_OF_MEMORY, "dense: no memory for a plan of %zu bytes", bytes);

    *made = (weft_dense_plan){.layer = layer,
                              .kernel = kernel,
                              .blocks = weft_blocks_for(kernel, d->out_features, d->in_features),
                              .weights = pack_weights(d, kernel, weights, (char *)made + weights_at),
                              .out = weft_activated_output(d->activation, d->leaky_slope)};
    made->out.d_row = made->out.c_row = layer.tensors.output_bytes;
    if (bias) {
        made->out.bias = memcpy((char *)made + bias_at, bias, bias_bytes);
        made->out.flags |= WEFT_TILE_COLUMN_BIAS;
    }
    weft_source input = input_source(made, NULL, kernel->wants_packed_a);
    weft_product product = product_of(made, d->batch, &input);
    made->workspace_size = weft_workspace_for(weft_product_scratch(&product));
    *plan = made;
    return WEFT_OK;
}

weft_status weft_dense_run(const weft_dense_plan *plan, const void *input, void *output,
                           const weft_run_options *options) {
    weft_call call;
    if (!weft_field_given("dense", "plan", plan) ||
        weft_check_call(&plan->layer.tensors, plan->workspace_size, input, output, options, &call) != WEFT_OK)
        return WEFT_INVALID_ARGUMENT;
    bool tracing = weft_tracing();
    double start = tracing ? weft_trace_begin() : 0;

    weft_source rows = input_source(plan, input, plan->kernel->wants_packed_a && call.batch >= plan->kernel->mr);
    weft_product product = product_of(plan, call.batch, &rows);
    product.out.d = output;
    product.out.c = call.residual;
    if (call.residual) product.out.flags |= WEFT_TILE_ADD;
    if (!weft_product_run(&product, &call.resources))
        return weft_fail(WEFT_OUT_OF_MEMORY, "dense: no memory for a workspace of %zu bytes", plan->workspace_size);
    if (tracing)
        weft_trace_end(start, "weft_dense_run %" PRId64 "x%" PRId64 "x%" PRId64 " %s", product.m, product.n, product.k,
                       plan->kernel->name);
    return WEFT_OK;
}

void weft_dense_destroy(weft_dense_plan *plan) { weft_free(plan); }

size_t weft_dense_workspace_size(const weft_dense_plan *plan) { return plan ? plan->workspace_size : 0; }
