/* One 3x3 convolution with bias and ReLU: plan it once, then run it on batches of any size.
 *
 *     cc conv2d.c $(pkg-config --cflags --libs weft) -o conv2d */
#include <stdio.h>
#include <weft.h>

enum { BATCH = 2, SIZE = 56, IN = 32, OUT = 64 };

static float weights[OUT][IN][3][3], bias[OUT];
static float input[BATCH][SIZE][SIZE][IN], output[BATCH][SIZE][SIZE][OUT];

int main(void) {
    /* Every filter adds up its 3x3 window of channel 0, which is all ones. */
    for (int o = 0; o < OUT; o++)
        for (int tap = 0; tap < 9; tap++) weights[o][0][tap / 3][tap % 3] = 1;
    for (int image = 0; image < BATCH; image++)
        for (int pixel = 0; pixel < SIZE * SIZE; pixel++) input[image][pixel / SIZE][pixel % SIZE][0] = 1;
    bias[0] = 0.5F;

    weft_conv2d_desc desc = WEFT_CONV2D_DESC_INIT;
    desc.layout = WEFT_NHWC;
    desc.in_channels = IN;
    desc.in_h = desc.in_w = SIZE;
    desc.out_channels = OUT;
    desc.kernel_h = desc.kernel_w = 3;
    desc.pad_top = desc.pad_bottom = desc.pad_left = desc.pad_right = 1;
    desc.activation = WEFT_ACT_RELU;

    weft_run_options options = WEFT_RUN_OPTIONS_INIT;
    options.batch = BATCH;

    weft_conv2d_plan *plan = NULL;
    weft_status status = weft_conv2d_create(&desc, weights, bias, &plan);
    if (status == WEFT_OK) status = weft_conv2d_run(plan, input, output, &options);
    weft_conv2d_destroy(plan);
    if (status != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_last_error());
        return 1;
    }
    /* A corner sees 4 pixels, an edge 6 and the middle 9. */
    printf("corner %.1f, edge %.1f, middle %.1f\n", output[1][0][0][0], output[1][0][1][0], output[1][1][1][0]);
    return 0;
}
