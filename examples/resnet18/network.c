/* ResNet-18 as Weft plans, in NHWC. Batch norm is already folded into the weights and biases. */
#include "network.h"

#include "image.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft.h>

enum { BLOCKS = 8, STEM_CHANNELS = 64, LARGEST_TENSOR = INPUT_SIDE / 2 * INPUT_SIDE / 2 * STEM_CHANNELS };

/* relu(second(first(x)) + shortcut(x)), where a missing shortcut is x itself. */
typedef struct block {
    weft_conv2d_plan *first, *second, *shortcut;
} block;

struct network {
    weft_conv2d_plan *stem;
    weft_pool2d_plan *max_pool, *average;
    block blocks[BLOCKS];
    weft_dense_plan *classifier;
    float *tensors[3];
};

typedef struct shape {
    int64_t channels, side;
} shape;

static void check(weft_status status) {
    if (status != WEFT_OK) fail("%s", weft_last_error());
}

static weft_conv2d_plan *create_conv(const weights *model, const char *name, shape in, shape out, int kernel,
                                     weft_activation activation) {
    weft_conv2d_desc d = WEFT_CONV2D_DESC_INIT;
    d.layout = WEFT_NHWC;
    d.in_channels = in.channels;
    d.in_h = d.in_w = in.side;
    d.out_channels = out.channels;
    d.kernel_h = d.kernel_w = kernel;
    d.stride_h = d.stride_w = in.side / out.side;
    d.pad_top = d.pad_bottom = d.pad_left = d.pad_right = kernel / 2;
    d.activation = activation;

    const float *filters = find_tensor(model, name, "weight", out.channels * in.channels * kernel * kernel);
    weft_conv2d_plan *plan;
    check(weft_conv2d_create(&d, filters, find_tensor(model, name, "bias", out.channels), &plan));
    return plan;
}

/* The window, 3 x 3 with stride 2, is ignored by the global average. */
static weft_pool2d_plan *create_pool(weft_pool_kind kind, shape in) {
    weft_pool2d_desc d = WEFT_POOL2D_DESC_INIT;
    d.layout = WEFT_NHWC;
    d.kind = kind;
    d.channels = in.channels;
    d.in_h = d.in_w = in.side;
    d.kernel_h = d.kernel_w = 3;
    d.stride_h = d.stride_w = 2;
    d.pad_top = d.pad_bottom = d.pad_left = d.pad_right = 1;

    weft_pool2d_plan *plan;
    check(weft_pool2d_create(&d, &plan));
    return plan;
}

static weft_dense_plan *create_classifier(const weights *model, int64_t features, int classes) {
    weft_dense_desc d = WEFT_DENSE_DESC_INIT;
    d.in_features = features;
    d.out_features = classes;
    d.weight_layout = WEFT_OUT_IN;

    const float *matrix = find_tensor(model, "fc", "weight", features * classes);
    weft_dense_plan *plan;
    check(weft_dense_create(&d, matrix, find_tensor(model, "fc", "bias", classes), &plan));
    return plan;
}

static block create_block(const weights *model, int index, shape in, shape out) {
    char name[64];
    block plans = {NULL, NULL, NULL};
    snprintf(name, sizeof name, "layer%d.%d.conv1", index / 2 + 1, index % 2);
    plans.first = create_conv(model, name, in, out, 3, WEFT_ACT_RELU);
    snprintf(name, sizeof name, "layer%d.%d.conv2", index / 2 + 1, index % 2);
    plans.second = create_conv(model, name, out, out, 3, WEFT_ACT_RELU);
    if (in.side != out.side) {
        snprintf(name, sizeof name, "layer%d.%d.downsample.0", index / 2 + 1, index % 2);
        plans.shortcut = create_conv(model, name, in, out, 1, WEFT_ACT_NONE);
    }
    return plans;
}

network *create_network(const weights *model, int classes) {
    network *net = allocate(sizeof *net);
    shape now = {STEM_CHANNELS, INPUT_SIDE / 2};
    net->stem = create_conv(model, "conv1", (shape){INPUT_CHANNELS, INPUT_SIDE}, now, 7, WEFT_ACT_RELU);
    net->max_pool = create_pool(WEFT_POOL_MAX, now);
    now.side /= 2;
    for (int i = 0; i < BLOCKS; i++) {
        shape next = i > 0 && i % 2 == 0 ? (shape){now.channels * 2, now.side / 2} : now;
        net->blocks[i] = create_block(model, i, now, next);
        now = next;
    }
    net->average = create_pool(WEFT_POOL_GLOBAL_AVERAGE, now);
    net->classifier = create_classifier(model, now.channels, classes);
    for (int i = 0; i < 3; i++) net->tensors[i] = allocate(LARGEST_TENSOR * sizeof(float));
    return net;
}

void run_network(const network *net, const float *input, float *logits) {
    float *x = net->tensors[0], *inner = net->tensors[1], *projected = net->tensors[2];
    check(weft_conv2d_run(net->stem, input, inner, NULL));
    check(weft_pool2d_run(net->max_pool, inner, x, NULL));
    for (const block *b = net->blocks; b < net->blocks + BLOCKS; b++) {
        check(weft_conv2d_run(b->first, x, inner, NULL));
        if (b->shortcut) check(weft_conv2d_run(b->shortcut, x, projected, NULL));
        /* The sum and the ReLU happen inside the convolution, and the residual may be its output. */
        weft_run_options options = WEFT_RUN_OPTIONS_INIT;
        options.residual = b->shortcut ? projected : x;
        check(weft_conv2d_run(b->second, inner, x, &options));
    }
    check(weft_pool2d_run(net->average, x, inner, NULL));
    check(weft_dense_run(net->classifier, inner, logits, NULL));
}

void destroy_network(network *net) {
    weft_conv2d_destroy(net->stem);
    weft_pool2d_destroy(net->max_pool);
    for (const block *b = net->blocks; b < net->blocks + BLOCKS; b++) {
        weft_conv2d_destroy(b->first);
        weft_conv2d_destroy(b->second);
        weft_conv2d_destroy(b->shortcut);
    }
    weft_pool2d_destroy(net->average);
    weft_dense_destroy(net->classifier);
    for (int i = 0; i < 3; i++) free(net->tensors[i]);
    free(net);
}
