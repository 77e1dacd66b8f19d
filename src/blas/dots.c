/* Products with a thin output, as dot products that read the large operand once, where it lies. */
#include "src/blas/paths.h"
#include "src/blocking/split.h"
#include "src/runtime/arithmetic.h"
#include "src/runtime/dispatch.h"

/* A block of A stays in L1. Tasks are cut at multiples of every tile's width, and of a cache line of C. */
enum { BLOCK_BYTES = 16 << 10, COLUMN_UNIT = 48, TASKS_A_THREAD = 2 };

typedef struct dots_job {
    const weft_gemm *gemm;
    int64_t tasks;
} dots_job;

static void run_task(const void *context, int64_t task, weft_worker *worker) {
    (void)worker;
    const dots_job *job = context;
    const weft_gemm *gemm = job->gemm;
    const weft_blas_routines *routines = weft_active_isa()->blas[gemm->type];
    int size = weft_sum_size(gemm->type);
    weft_span columns = weft_part_of(gemm->n, COLUMN_UNIT, task, job->tasks);
    int64_t kc = weft_even_block(gemm->k, BLOCK_BYTES / size / gemm->m, 64 / size);
    _Alignas(64) char gathered[BLOCK_BYTES];
    for (int64_t p = 0; p < gemm->k; p += kc) {
        weft_dots dots = {.m = gemm->m,
                          .n = columns.count,
                          .k = weft_min(kc, gemm->k - p),
                          .a = weft_from(gemm->a, 0, p),
                          .b = weft_from(gemm->b, p, columns.start),
                          .c = weft_from(gemm->c, 0, columns.start),
                          .alpha = gemm->alpha,
                          .beta = p ? 1 : gemm->beta};
        if (gemm->a.column != size) {
            weft_matrix contiguous = {gathered, kc * size, size};
            routines->copy(contiguous, dots.a, dots.m, dots.k);
            dots.a = contiguous;
        }
        routines->dots(&dots);
    }
}

void weft_run_dots(const weft_gemm *gemm) {
    double bytes = (double)gemm->n * (double)gemm->k * weft_sum_size(gemm->type);
    int threads = weft_threads_for(bytes * (double)(1 + gemm->m) / 64, NULL);
    dots_job job = {gemm, threads == 1 ? 1 : weft_min(threads * TASKS_A_THREAD, weft_ceil_div(gemm->n, COLUMN_UNIT))};
    weft_run_job(&(weft_job){.run = run_task, .context = &job, .tasks = job.tasks, .threads = threads});
}
