/* A peer for the bench's tests: a row-major cblas_sgemm without transposes that misbehaves for certain m. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <weft/cblas.h>

enum { ONE_WRONG_VALUE = 41, DIES = 42, TALKS = 43, LEAVES_A_THREAD_SPINNING = 44 };

static atomic_int spinning;

static void *spin(void *unused) {
    while (atomic_load(&spinning)) continue;
    return unused;
}

void cblas_sgemm(CBLAS_LAYOUT layout, CBLAS_TRANSPOSE trans_a, CBLAS_TRANSPOSE trans_b, int m, int n, int k,
                 float alpha, const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc) {
    if (layout != CblasRowMajor || trans_a != CblasNoTrans || trans_b != CblasNoTrans || beta != 0) return;
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++) sum += a[i * lda + p] * b[p * ldb + j];
            c[i * ldc + j] = alpha * sum;
        }
    }
    pthread_t thread;
    if (m == ONE_WRONG_VALUE) c[m / 2 * ldc + n / 3] += 0.01F;
    if (m == DIES) raise(SIGKILL);
    if (m == TALKS) puts("chatter");
    if (m == LEAVES_A_THREAD_SPINNING && !atomic_exchange(&spinning, 1)) pthread_create(&thread, NULL, spin, NULL);
}
