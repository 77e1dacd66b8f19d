/* The host side of the OpenCL back end: errors, limits, events, the cache, tuning, threads and fork. */
#include "src/opencl/plan.h"
#include "src/runtime/memory.h"
#include "test/support/host.h"
#include "test/support/opencl_case.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static weft_opencl_device *device;

static void need_device(void) {
    if (!device) device = opencl_open();
    device->family = WEFT_CL_BIFROST;
}

/* The smallest program there is: the maximum of each of three channels over two pixels. */
static const float pool_input[] = {1, 2, 4, 3, -5, -6}, pool_result[] = {2, 4, -5};

static weft_status create_pool(weft_opencl_device *on, weft_opencl_plan **plan) {
    weft_pool2d_desc d = WEFT_POOL2D_DESC_INIT;
    d.channels = 3;
    d.in_h = d.kernel_h = 1;
    d.in_w = d.kernel_w = 2;
    return weft_opencl_pool2d_create(on, &d, plan);
}

static bool pool_is_right(const weft_opencl_plan *plan) {
    float output[3] = {0};
    return weft_opencl_run(plan, weft_opencl_host(pool_input), weft_opencl_host(output), NULL) == WEFT_OK &&
           output[0] == pool_result[0] && output[1] == pool_result[1] && output[2] == pool_result[2];
}

static weft_opencl_gemm_desc square_product(int64_t size) {
    weft_opencl_gemm_desc d = WEFT_OPENCL_GEMM_DESC_INIT;
    d.m = d.n = d.k = size;
    return d;
}

/* ---- In processes of their own. These come first: a child cannot use a driver that its parent loaded. ---- */

static void without_drivers(void) {
    setenv("OCL_ICD_VENDORS", fresh_directory(), 1);
    unsetenv("OCL_ICD_FILENAMES");
    weft_opencl_device *none = NULL;
    weft_status status = weft_opencl_open(WEFT_OPENCL_BEST, &none);
    if (status == WEFT_OK && strstr(none->name, "Mali")) return; /* found without the ICD loader */
    REQUIRE(status == WEFT_NO_DEVICE && !none);
    REQUIRE(strstr(weft_last_error(), "libOpenCL.so.1") && strstr(weft_last_error(), "libmali.so"));
    weft_conv2d_desc d = conv_square(WEFT_NCHW, 1, 1, 1, 1);
    float weight = 2, input = 3, output = 0;
    REQUIRE(weft_conv2d(&d, &weight, NULL, &input, &output, NULL) == WEFT_OK && output == 6);
}

static void a_missing_driver_is_reported_and_the_cpu_still_works(void **state) {
    (void)state;
    skip_unless_plain_process();
    assert_passes_in_child(without_drivers);
}

static bool pretend_new_driver;

static void count_compilations(void) {
    weft_opencl_plan *plan = NULL;
    if (weft_opencl_open(WEFT_OPENCL_BEST, &device) != WEFT_OK) return;
    if (pretend_new_driver) device->driver[0]++;
    REQUIRE(create_pool(device, &plan) == WEFT_OK && pool_is_right(plan));
    fprintf(stderr, "compiled %d\n", device->compilations);
}

static bool next_process_compiles(void) {
    const char *errors = errors_of_child(count_compilations);
    if (!strstr(errors, "compiled ")) skip_because("there is no OpenCL device");
    return !strstr(errors, "compiled 0");
}

static void overwrite_byte(const char *path, long offset) {
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    fseek(file, offset, offset < 0 ? SEEK_END : SEEK_SET);
    int byte = fgetc(file);
    fseek(file, -1, SEEK_CUR);
    fputc(byte ^ 1, file);
    fclose(file);
}

static void the_cache_spares_compiling_and_trouble_only_costs_a_rebuild(void **state) {
    (void)state;
    skip_unless_plain_process();
    char directory[512], pattern[600];
    snprintf(directory, sizeof directory, "%s/not/there/yet", fresh_directory());
    setenv("WEFT_OPENCL_CACHE", directory, 1);
    assert_true(next_process_compiles());
    assert_false(next_process_compiles());

    glob_t entries;
    snprintf(pattern, sizeof pattern, "%s/*", directory);
    assert_int_equal(glob(pattern, 0, NULL, &entries), 0);
    assert_int_equal(entries.gl_pathc, 1);
    const char *entry = entries.gl_pathv[0];
    overwrite_byte(entry, -100); /* in the binary */
    assert_true(next_process_compiles());
    overwrite_byte(entry, 40); /* in the key */
    assert_true(next_process_compiles());
    assert_int_equal(truncate(entry, 20), 0);
    assert_true(next_process_compiles());
    assert_false(next_process_compiles());
    pretend_new_driver = true;
    assert_true(next_process_compiles());
    pretend_new_driver = false;

    setenv("WEFT_OPENCL_CACHE", entry, 1); /* a file, so that not even root can write below it */
    assert_true(next_process_compiles());
    setenv("WEFT_OPENCL_CACHE", "", 1);
    globfree(&entries);
}

/* ---- Errors and limits ---- */

static void families_follow_from_names(void **state) {
    (void)state;
    assert_int_equal(weft_cl_family_of("Mali-T860", false), WEFT_CL_MIDGARD);
    assert_int_equal(weft_cl_family_of("Mali-G52 MC4 (Panfrost)", false), WEFT_CL_BIFROST);
    assert_int_equal(weft_cl_family_of("Mali-G710 r0p0", false), WEFT_CL_VALHALL);
    assert_int_equal(weft_cl_family_of("Mali-G57", false), WEFT_CL_VALHALL);
    assert_int_equal(weft_cl_family_of("Adreno 640", false), WEFT_CL_OTHER);
    for (int i = 0; i < WEFT_CL_FAMILIES * WEFT_CL_METHODS * 2; i++) {
        weft_cl_method method = (weft_cl_method)(i / 2 % WEFT_CL_METHODS);
        weft_cl_tile tile = weft_cl_default_tile((weft_cl_family)(i / 2 / WEFT_CL_METHODS), method, i % 2);
        assert_true(weft_cl_tile_is_valid(method, &tile));
    }
}

static void bad_descriptors_are_refused(void **state) {
    (void)state;
    need_device();
    weft_opencl_device *other = NULL;
    assert_refused(weft_opencl_open(1000, &other), WEFT_NO_DEVICE, "device 1000");
    assert_refused(weft_opencl_attach(NULL, &other), WEFT_INVALID_ARGUMENT, "queue is NULL");

    float weights[9] = {0};
    weft_opencl_plan *plan = NULL;
    weft_conv2d_desc good = conv_square(WEFT_NCHW, 1, 4, 1, 3), d = good;
    assert_refused(weft_opencl_conv2d_create(NULL, &d, weights, NULL, &plan), WEFT_INVALID_ARGUMENT, "device is NULL");
    assert_refused(weft_opencl_conv2d_create(device, &d, NULL, NULL, &plan), WEFT_INVALID_ARGUMENT, "weights is NULL");
    d.stride_w = 0;
    assert_refused(weft_opencl_conv2d_create(device, &d, weights, NULL, &plan), WEFT_INVALID_ARGUMENT, "stride_w is 0");
    d = good;
    d.type = WEFT_BF16;
    assert_refused(weft_opencl_conv2d_create(device, &d, weights, NULL, &plan), WEFT_UNSUPPORTED, "WEFT_BF16");
    d = good;
    d.algorithm = WEFT_CONV_WINOGRAD;
    assert_refused(weft_opencl_conv2d_create(device, &d, weights, NULL, &plan), WEFT_UNSUPPORTED, "WINOGRAD");
    d = good;
    d.in_h = d.in_w = 1 << 16;
    assert_refused(weft_opencl_conv2d_create(device, &d, weights, NULL, &plan), WEFT_UNSUPPORTED, "4294967296");
    assert_null(plan);

    weft_opencl_tensor some = weft_opencl_host(weights);
    weft_opencl_gemm_desc product = square_product(3);
    product.ldb = 2;
    assert_refused(weft_opencl_gemm(device, &product, some, some, some, NULL), WEFT_INVALID_ARGUMENT, "ldb is 2");
    product = square_product(INT64_C(1) << 40);
    assert_refused(weft_opencl_gemm(device, &product, some, some, some, NULL), WEFT_UNSUPPORTED, "2^30");
}

static void bad_tensors_are_refused(void **state) {
    (void)state;
    need_device();
    weft_opencl_plan *plan = NULL;
    cl_mem buffer = NULL;
    assert_ok(create_pool(device, &plan));
    assert_ok(weft_opencl_allocate(device, 9 * sizeof(float), &buffer));
    weft_opencl_tensor input = weft_opencl_buffer(buffer, 0), after = weft_opencl_buffer(buffer, 6);
    assert_ok(weft_opencl_run(plan, input, after, NULL));
    assert_refused(weft_opencl_run(plan, input, weft_opencl_buffer(buffer, 7), NULL), WEFT_INVALID_ARGUMENT,
                   "output needs 3 elements from offset 7, but its buffer holds 9");
    assert_refused(weft_opencl_run(plan, weft_opencl_buffer(buffer, SIZE_MAX), after, NULL), WEFT_INVALID_ARGUMENT,
                   "input needs 6");
    assert_refused(weft_opencl_run(plan, input, weft_opencl_buffer(buffer, 5), NULL), WEFT_INVALID_ARGUMENT,
                   "overlaps");
    assert_refused(weft_opencl_run(plan, weft_opencl_host(NULL), after, NULL), WEFT_INVALID_ARGUMENT, "input is NULL");
    weft_opencl_options options = WEFT_OPENCL_OPTIONS_INIT;
    options.batch = 2;
    assert_refused(weft_opencl_run(plan, input, after, &options), WEFT_INVALID_ARGUMENT, "needs 6 elements");
    options.batch = 0;
    options.residual = after;
    assert_refused(weft_opencl_run(plan, input, after, &options), WEFT_INVALID_ARGUMENT, "residual");

    weft_opencl_device *other = opencl_open();
    cl_mem foreign = NULL;
    assert_ok(weft_opencl_allocate(other, 64, &foreign));
    assert_refused(weft_opencl_run(plan, weft_opencl_buffer(foreign, 0), after, NULL), WEFT_INVALID_ARGUMENT,
                   "another context");
    assert_refused(weft_opencl_allocate(other, other->max_buffer_bytes + 1, &foreign), WEFT_OUT_OF_MEMORY, "allows");
    weft_opencl_free(foreign);
    weft_opencl_close(other);
    weft_opencl_free(buffer);
    weft_opencl_destroy(plan);
}

static void empty_products_touch_nothing_and_no_depth_scales_c(void **state) {
    (void)state;
    need_device();
    weft_opencl_tensor none = weft_opencl_host(NULL);
    weft_opencl_gemm_desc d = square_product(0);
    cl_event event = NULL;
    weft_opencl_options options = WEFT_OPENCL_OPTIONS_INIT;
    options.last_event = &event;
    assert_ok(weft_opencl_gemm(device, &d, none, none, none, &options));
    assert_int_equal(weft_cl.WaitForEvents(1, &event), CL_SUCCESS);
    weft_cl.ReleaseEvent(event);
    float c = 3;
    d.m = d.n = 1;
    d.beta = 2;
    assert_ok(weft_opencl_gemm(device, &d, none, none, weft_opencl_host(&c), NULL));
    assert_true(c == 6);
}

static size_t launched_group;

static cl_int refuse_launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                            const size_t *items, const size_t *group, cl_uint waits, const cl_event *list,
                            cl_event *event) {
    (void)queue, (void)kernel, (void)dimensions, (void)offset, (void)items, (void)waits, (void)list, (void)event;
    launched_group = group[0] * group[1] * group[2];
    return CL_OUT_OF_RESOURCES;
}

static void driver_errors_name_the_call_and_a_kernels_own_limit_holds(void **state) {
    (void)state;
    need_device();
    static float operand[64 * 64], c[64 * 64] = {7};
    weft_cl_choice choice;
    assert_ok(weft_cl_choose(device, WEFT_CL_GEMM, WEFT_F32, "", NULL, NULL, &choice));
    weft_cl_kernel *first = (weft_cl_kernel *)&choice.program->kernels[WEFT_CL_PACK_COLUMNS];
    weft_cl_functions real = weft_cl;
    size_t limit = first->max_group;
    first->max_group = 12;
    weft_cl.EnqueueNDRangeKernel = refuse_launch;
    weft_opencl_gemm_desc d = square_product(64);
    weft_status status =
        weft_opencl_gemm(device, &d, weft_opencl_host(operand), weft_opencl_host(operand), weft_opencl_host(c), NULL);
    weft_cl = real;
    first->max_group = limit;
    assert_refused(status, WEFT_DEVICE_ERROR, "clEnqueueNDRangeKernel returned CL_OUT_OF_RESOURCES");
    assert_int_equal(launched_group, 8);
    assert_true(c[0] == 7);
}

static void a_failed_build_keeps_its_log(void **state) {
    (void)state;
    need_device();
    static const weft_cl_source broken = {"broken", "kernel void f(void) { no_such_name = 1; }", {"f"}};
    weft_cl_tile tile = weft_cl_default_tile(WEFT_CL_OTHER, WEFT_CL_POOL, false);
    const weft_cl_program *program = NULL;
    assert_refused(weft_cl_get_program(device, &broken, WEFT_F32, &tile, "", &program), WEFT_DEVICE_ERROR,
                   "clBuildProgram");
    weft_opencl_info info = WEFT_OPENCL_INFO_INIT;
    assert_ok(weft_opencl_describe(device, &info));
    assert_non_null(strstr(info.build_log, "no_such_name"));
}

static void each_failed_allocation_is_reported_and_leaks_nothing(void **state) {
    (void)state;
    need_device();
    long live = weft_live_blocks();
    weft_status status = WEFT_OUT_OF_MEMORY;
    for (long skip = 0; status == WEFT_OUT_OF_MEMORY; skip++) {
        weft_opencl_device *fresh = NULL;
        weft_opencl_plan *plan = NULL;
        weft_fail_allocations(skip, 1);
        status = weft_opencl_open(WEFT_OPENCL_BEST, &fresh);
        if (status == WEFT_OK) status = create_pool(fresh, &plan);
        assert_int_equal(weft_fail_allocations(0, 0), status != WEFT_OK);
        weft_opencl_close(fresh);
        if (plan) assert_true(pool_is_right(plan)); /* it outlives its device */
        weft_opencl_destroy(plan);
        assert_int_equal(weft_live_blocks(), live);
    }
    assert_ok(status);
}

/* ---- The caller's queue and events ---- */

#define OPENCL_FUNCTION(name) ((__typeof__(&(name)))dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), #name))

static void runs_wait_for_events_and_keep_their_order_in_any_queue(void **state) {
    (void)state;
    need_device();
    cl_command_queue queue =
        weft_cl.CreateCommandQueue(device->context, device->id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    if (!queue || !OPENCL_FUNCTION(clCreateUserEvent)) skip_because("there is no out-of-order queue, or no ICD loader");
    weft_opencl_device *attached = NULL;
    assert_ok(weft_opencl_attach(queue, &attached));
    weft_cl.ReleaseCommandQueue(queue);
    attached->family = device->family;

    /* A gate holds back three products that square a matrix again and again, each into the next part of one buffer. */
    float values[16] = {1, 1, 0, 1};
    cl_mem buffer = weft_cl.CreateBuffer(device->context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    cl_event gate = OPENCL_FUNCTION(clCreateUserEvent)(device->context, NULL), last = NULL;
    weft_opencl_gemm_desc d = square_product(2);
    for (size_t i = 0; i < 3; i++) {
        weft_opencl_options options = WEFT_OPENCL_OPTIONS_INIT;
        options.wait_count = i == 0;
        options.wait_list = &gate;
        options.last_event = i == 2 ? &last : NULL;
        weft_opencl_tensor from = weft_opencl_buffer(buffer, 4 * i);
        assert_ok(weft_opencl_gemm(attached, &d, from, from, weft_opencl_buffer(buffer, 4 * i + 4), &options));
    }
    cl_int progress = CL_COMPLETE;
    usleep(50000);
    OPENCL_FUNCTION(clGetEventInfo)(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
    OPENCL_FUNCTION(clSetUserEventStatus)(gate, CL_COMPLETE);
    assert_true(progress > CL_RUNNING);
    assert_int_equal(weft_cl.WaitForEvents(1, &last), CL_SUCCESS);
    void *mapped = NULL;
    assert_ok(weft_opencl_map(attached, buffer, &mapped));
    assert_memory_equal((float *)mapped + 12, ((float[]){1, 8, 0, 1}), 4 * sizeof(float));
    assert_ok(weft_opencl_unmap(attached, buffer, mapped));
    assert_ok(weft_opencl_finish(attached));
    weft_cl.ReleaseEvent(gate);
    weft_cl.ReleaseEvent(last);
    weft_opencl_free(buffer);
    weft_opencl_close(attached);
}

/* ---- Tuning ---- */

static weft_cl_choice choice_under(const weft_conv2d_desc *d, const char *hardware, const char *settings) {
    char key[WEFT_TUNING_TEXT_BYTES], text[1024];
    weft_cl_conv2d_key(d, key);
    snprintf(text, sizeof text, "weft-tuning 1\n[%s]\n%s: %s\nend\n", hardware, key, settings);
    fresh_directory();
    assert_ok(weft_load_tuning(write_text("tuning", text)));
    check_conv2d(device, d);
    static const float weights[4 * 4 * 3 * 3];
    weft_opencl_plan *plan = NULL;
    assert_ok(weft_opencl_conv2d_create(device, d, weights, NULL, &plan));
    weft_cl_choice choice = plan->choice;
    weft_opencl_destroy(plan);
    assert_ok(weft_load_tuning(NULL));
    return choice;
}

static void valid_tuned_values_are_used_and_others_ignored(void **state) {
    (void)state;
    need_device();
    weft_conv2d_desc d = conv_square(WEFT_NHWC, 4, 8, 4, 3);
    weft_cl_choice tuned = choice_under(&d, device->name, "algorithm=im2col group_x=2 group_y=256");
    assert_int_equal(tuned.method, WEFT_CL_GEMM);
    assert_int_equal(tuned.tile.group_y, 256);

    d.kernel_h = d.kernel_w = 1;
    weft_cl_tile untuned = weft_cl_default_tile(device->family, WEFT_CL_GEMM, false);
    static const char *const bad[] = {"vw=0",      "width=3",           "vc=6", "vh=2", "unroll=2147483647",
                                      "group_x=0", "algorithm=winograd"};
    for (size_t i = 0; i <= COUNT_OF(bad); i++) {
        tuned =
            i < COUNT_OF(bad) ? choice_under(&d, device->name, bad[i]) : choice_under(&d, "Another GPU", "group_x=1");
        assert_memory_equal(&tuned.tile, &untuned, sizeof untuned);
    }
}

/* ---- Threads and fork ---- */

static void multiply_repeatedly(void *counter) {
    int size = 5 + 3 * atomic_fetch_add((atomic_int *)counter, 1);
    weft_opencl_gemm_desc d = square_product(size);
    float ones[32 * 32], c[32 * 32];
    for (int i = 0; i < size * size; i++) ones[i] = 1;
    for (int round = 1; round <= 20; round++) {
        d.alpha = (float)round;
        REQUIRE(weft_opencl_gemm(device, &d, weft_opencl_host(ones), weft_opencl_host(ones), weft_opencl_host(c),
                                 NULL) == WEFT_OK);
        for (int i = 0; i < size * size; i++) REQUIRE(c[i] == (float)(size * round));
    }
}

static void open_and_pool(void *succeeded) {
    weft_opencl_device *own = NULL;
    weft_opencl_plan *plan = NULL;
    REQUIRE(weft_opencl_open(1000, &own) == WEFT_NO_DEVICE && strstr(weft_last_error(), "device 1000"));
    *(bool *)succeeded = weft_opencl_open(WEFT_OPENCL_BEST, &own) == WEFT_OK && create_pool(own, &plan) == WEFT_OK &&
                         pool_is_right(plan);
    weft_opencl_destroy(plan);
    weft_opencl_close(own);
}

static void threads_with_small_stacks_share_a_device(void **state) {
    (void)state;
    need_device();
    size_t stack = run_is_sanitized() ? 0 : 64 << 10;
    atomic_int started = 0;
    bool succeeded = false;
    run_on_threads(8, stack, multiply_repeatedly, &started);
    run_on_threads(1, stack, open_and_pool, &succeeded);
    assert_true(started == 8 && succeeded);
}

static void use_inherited_device(void) {
    weft_opencl_plan *plan = NULL;
    REQUIRE(create_pool(device, &plan) == WEFT_NO_DEVICE && strstr(weft_last_error(), "fork"));
    weft_opencl_close(device);
    REQUIRE(weft_opencl_open(WEFT_OPENCL_BEST, &device) == WEFT_NO_DEVICE);
    _exit(0); /* before the driver's destructors wait for its threads */
}

static void the_child_of_a_fork_gets_an_error_not_a_hang(void **state) {
    (void)state;
    skip_unless_plain_process();
    need_device();
    assert_passes_in_child(use_inherited_device);
}

int main(void) {
    opencl_set_environment();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_driver_is_reported_and_the_cpu_still_works),
        cmocka_unit_test(the_cache_spares_compiling_and_trouble_only_costs_a_rebuild),
        cmocka_unit_test(families_follow_from_names),
        cmocka_unit_test(bad_descriptors_are_refused),
        cmocka_unit_test(bad_tensors_are_refused),
        cmocka_unit_test(empty_products_touch_nothing_and_no_depth_scales_c),
        cmocka_unit_test(driver_errors_name_the_call_and_a_kernels_own_limit_holds),
        cmocka_unit_test(a_failed_build_keeps_its_log),
        cmocka_unit_test(each_failed_allocation_is_reported_and_leaks_nothing),
        cmocka_unit_test(runs_wait_for_events_and_keep_their_order_in_any_queue),
        cmocka_unit_test(valid_tuned_values_are_used_and_others_ignored),
        cmocka_unit_test(threads_with_small_stacks_share_a_device),
        cmocka_unit_test(the_child_of_a_fork_gets_an_error_not_a_hang),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    weft_opencl_close(device);
    return failures;
}
