/* Runs Weft's parallel work on the program's own OpenMP threads, so that there is one pool instead of two.
 *
 *     cc -fopenmp openmp.c $(pkg-config --cflags --libs weft) */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft.h>
#include <weft/cblas.h>

enum { N = 512, PRODUCTS = 4 };

static float a[N * N], b[N * N], c[1 + PRODUCTS][N * N];

static void run_on_openmp(void *context, int count, void (*task)(void *argument, int i), void *argument) {
    ++*(int *)context;
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < count; i++) task(argument, i);
}

static void multiply(float *product) {
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, a, N, b, N, 0, product, N);
}

int main(void) {
    for (int i = 0; i < N * N; i++) {
        a[i] = (float)(i % 7) / 7;
        b[i] = (float)(i % 5) / 5;
    }

    /* One product, shared among OpenMP's threads. */
    int jobs = 0;
    weft_set_executor(run_on_openmp, &jobs);
    multiply(c[0]);

    /* Several products, where the program's own loop is the parallel one: each thread keeps its call to itself. */
#pragma omp parallel for
    for (int i = 1; i <= PRODUCTS; i++) {
        weft_set_thread_limit(1);
        multiply(c[i]);
        weft_set_thread_limit(0);
    }
    weft_set_executor(NULL, NULL);

    for (int i = 1; i <= PRODUCTS; i++) {
        if (memcmp((const void *)c[0], (const void *)c[i], sizeof c[0]) == 0) continue;
        puts("the results differ");
        return EXIT_FAILURE;
    }
    printf("%d job(s) ran on OpenMP with %d thread(s), and all results have the same bits\n", jobs,
           weft_get_num_threads());
    return EXIT_SUCCESS;
}
