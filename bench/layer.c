#include "bench/layer.h"

#include "bench/console.h"
#include "bench/onednn.h"

#include <stdlib.h>
#include <string.h>

static double weight_count(const weft_conv2d_desc *desc) {
    int64_t inputs = desc->in_channels / desc->groups;
    return (double)desc->out_channels * (double)inputs * (double)desc->kernel_h * (double)desc->kernel_w;
}

static double output_pixels(const weft_conv2d_desc *desc) {
    return (double)desc->batch * (double)conv_output_h(desc) * (double)conv_output_w(desc);
}

double layer_operations(const weft_conv2d_desc *desc) { return 2 * output_pixels(desc) * weight_count(desc); }

static bool check_run(void *state) {
    const layer_run *run = state;
    return conv_is_right(&run->desc, &run->tensors);
}

static void release_run(void *state) {
    layer_run *run = state;
    if (run->destroy_plan) run->destroy_plan(run->plan);
    free(run->tensors.weights);
    free(run->tensors.bias);
    free(run->tensors.input);
    free(run->tensors.output);
    free(run);
}

contender layer_contender(const char *name, const weft_conv2d_desc *desc, void (*call)(void *run)) {
    bench_type type = desc->type == WEFT_F16 ? TYPE_F16 : TYPE_F32;
    double inputs = (double)desc->batch * (double)desc->in_channels * (double)desc->in_h * (double)desc->in_w;
    double outputs = output_pixels(desc) * (double)desc->out_channels;
    layer_run *run = bench_allocate(1, sizeof *run);
    run->desc = *desc;
    run->tensors = (conv_tensors){type, values_random(type, weight_count(desc), 1),
                                  values_random(type, (double)desc->out_channels, 2), values_random(type, inputs, 3),
                                  bench_allocate(outputs, type_size(type))};
    memset(run->tensors.output, 0xff, (size_t)outputs * type_size(type));
    return (contender){name, layer_operations(desc), run, call, .check = check_run, .release = release_run};
}

/* ---- Weft ---- */

static void call_weft(void *state) {
    const layer_run *run = state;
    bench_require(weft_conv2d_run(run->plan, run->tensors.input, run->tensors.output, NULL), "weft_conv2d_run");
}

static void destroy_weft(void *plan) { weft_conv2d_destroy(plan); }

contender weft_layer_contender(const char *name, const weft_conv2d_desc *desc) {
    contender entry = layer_contender(name, desc, call_weft);
    layer_run *run = entry.state;
    weft_conv2d_plan *plan = NULL;
    weft_status status = weft_conv2d_create(desc, run->tensors.weights, run->tensors.bias, &plan);
    if (status == WEFT_UNSUPPORTED && desc->algorithm != WEFT_CONV_AUTO)
        entry.call = NULL;
    else
        bench_require(status, "weft_conv2d_create");
    run->plan = plan;
    run->destroy_plan = destroy_weft;
    return entry;
}

/* ---- The plain loop nest ---- */

static float naive_sum(const weft_conv2d_desc *d, const float *image, const float *filter, int64_t y, int64_t x) {
    int64_t channel_step = d->layout == WEFT_NHWC ? 1 : d->in_h * d->in_w;
    int64_t pixel_step = d->layout == WEFT_NHWC ? d->in_channels : 1;
    float sum = 0;
    for (int64_t c = 0; c < d->in_channels / d->groups; c++) {
        for (int64_t ky = 0; ky < d->kernel_h; ky++) {
            for (int64_t kx = 0; kx < d->kernel_w; kx++, filter++) {
                int64_t row = y * d->stride_h + ky * d->dilation_h - d->pad_top;
                int64_t column = x * d->stride_w + kx * d->dilation_w - d->pad_left;
                if (row >= 0 && row < d->in_h && column >= 0 && column < d->in_w)
                    sum += *filter * image[c * channel_step + (row * d->in_w + column) * pixel_step];
            }
        }
    }
    return sum;
}

static void call_naive(void *state) {
    const layer_run *run = state;
    const weft_conv2d_desc *d = &run->desc;
    bool nhwc = d->layout == WEFT_NHWC;
    int64_t width = conv_output_w(d);
    int64_t pixels = conv_output_h(d) * width;
    int64_t inputs = d->in_channels / d->groups;
    for (int64_t n = 0; n < d->batch; n++) {
        const float *image = (const float *)run->tensors.input + n * d->in_channels * d->in_h * d->in_w;
        float *output = (float *)run->tensors.output + n * d->out_channels * pixels;
        for (int64_t o = 0; o < d->out_channels; o++) {
            const float *filter = (const float *)run->tensors.weights + o * inputs * d->kernel_h * d->kernel_w;
            const float *group = image + o / (d->out_channels / d->groups) * inputs * (nhwc ? 1 : d->in_h * d->in_w);
            for (int64_t p = 0; p < pixels; p++) {
                float sum = ((const float *)run->tensors.bias)[o] + naive_sum(d, group, filter, p / width, p % width);
                output[nhwc ? p * d->out_channels + o : o * pixels + p] = sum > 0 ? sum : 0;
            }
        }
    }
}

const char *enter_layer(void *library, const void *problem, contender *entry) {
    if (library && !library_is_onednn(library)) return "convolution that this program can call; oneDNN has one";
    if (library) return enter_onednn_layer(library, problem, entry);
    *entry = layer_contender("naive", problem, call_naive);
    return NULL;
}
