/* Two layers in half on the best OpenCL device. What passes between them stays on the device. */
#include <stdio.h>
#include <stdlib.h>
#include <weft_opencl.h>

enum { SIZE = 32, INPUTS = 3, OUTPUTS = 8, IMAGE = SIZE * SIZE * INPUTS };

static void check(weft_status status) {
    if (status == WEFT_OK) return;
    fprintf(stderr, "%s\n", weft_last_error());
    exit(EXIT_FAILURE);
}

int main(void) {
    static float ones[IMAGE];
    static uint16_t halves[IMAGE]; /* serves as both the image and the weights */
    for (int i = 0; i < IMAGE; i++) ones[i] = 1;
    check(weft_convert(WEFT_F32, ones, WEFT_F16, halves, IMAGE));

    weft_conv2d_desc conv = WEFT_CONV2D_DESC_INIT;
    conv.in_h = conv.in_w = SIZE;
    conv.in_channels = INPUTS;
    conv.out_channels = OUTPUTS;
    conv.kernel_h = conv.kernel_w = 3;
    conv.type = WEFT_F16;
    conv.activation = WEFT_ACT_RELU;

    weft_pool2d_desc pool = WEFT_POOL2D_DESC_INIT;
    check(weft_conv2d_output_shape(&conv, &pool.in_h, &pool.in_w));
    pool.channels = OUTPUTS;
    pool.kind = WEFT_POOL_GLOBAL_AVERAGE;
    pool.type = WEFT_F16;

    weft_opencl_device *device = NULL;
    weft_opencl_plan *first = NULL, *second = NULL;
    struct _cl_mem *between = NULL;
    check(weft_opencl_open(WEFT_OPENCL_BEST, &device));
    check(weft_opencl_conv2d_create(device, &conv, halves, NULL, &first));
    check(weft_opencl_pool2d_create(device, &pool, &second));
    check(weft_opencl_allocate(device, OUTPUTS * pool.in_h * pool.in_w * sizeof *halves, &between));

    uint16_t means[OUTPUTS];
    check(weft_opencl_run(first, weft_opencl_host(halves), weft_opencl_buffer(between, 0), NULL));
    check(weft_opencl_run(second, weft_opencl_buffer(between, 0), weft_opencl_host(means), NULL));
    float mean = 0;
    check(weft_convert(WEFT_F16, means, WEFT_F32, &mean, 1));
    printf("the mean of the first channel is %g\n", mean); /* 27 */

    weft_opencl_free(between);
    weft_opencl_destroy(first);
    weft_opencl_destroy(second);
    weft_opencl_close(device);
    return EXIT_SUCCESS;
}
