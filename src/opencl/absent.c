/* What OPENCL=0 builds in place of this directory, so that programs link with either library. */
#include "src/runtime/error.h"

#include <weft_opencl.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

static weft_status absent(void) { return weft_fail(WEFT_NO_DEVICE, "opencl: this library was built with OPENCL=0"); }

weft_status weft_opencl_open(int index, weft_opencl_device **device) { return absent(); }

weft_status weft_opencl_attach(struct _cl_command_queue *queue, weft_opencl_device **device) { return absent(); }

void weft_opencl_close(weft_opencl_device *device) {}

weft_status weft_opencl_finish(weft_opencl_device *device) { return absent(); }

weft_status weft_opencl_describe(weft_opencl_device *device, weft_opencl_info *info) { return absent(); }

weft_status weft_opencl_allocate(weft_opencl_device *device, size_t bytes, struct _cl_mem **buffer) { return absent(); }

void weft_opencl_free(struct _cl_mem *buffer) {}

weft_status weft_opencl_map(weft_opencl_device *device, struct _cl_mem *buffer, void **data) { return absent(); }

weft_status weft_opencl_unmap(weft_opencl_device *device, struct _cl_mem *buffer, void *data) { return absent(); }

weft_status weft_opencl_gemm(weft_opencl_device *device, const weft_opencl_gemm_desc *desc, weft_opencl_tensor a,
                             weft_opencl_tensor b, weft_opencl_tensor c, const weft_opencl_options *options) {
    return absent();
}

weft_status weft_opencl_conv2d_create(weft_opencl_device *device, const weft_conv2d_desc *desc, const void *weights,
                                      const void *bias, weft_opencl_plan **plan) {
    return absent();
}

weft_status weft_opencl_dense_create(weft_opencl_device *device, const weft_dense_desc *desc, const void *weights,
                                     const void *bias, weft_opencl_plan **plan) {
    return absent();
}

weft_status weft_opencl_pool2d_create(weft_opencl_device *device, const weft_pool2d_desc *desc,
                                      weft_opencl_plan **plan) {
    return absent();
}

weft_status weft_opencl_run(const weft_opencl_plan *plan, weft_opencl_tensor input, weft_opencl_tensor output,
                            const weft_opencl_options *options) {
    return absent();
}

void weft_opencl_destroy(weft_opencl_plan *plan) {}

weft_conv_algorithm weft_opencl_conv2d_algorithm(const weft_opencl_plan *plan) { return WEFT_CONV_AUTO; }

/* NOLINTEND(misc-unused-parameters) */
