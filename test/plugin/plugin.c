/* Somebody else's library, with libweft.a inside. While it is being loaded, it waits for a thread that calls Weft. */
#include <pthread.h>
#include <stddef.h>
#include <weft/cblas.h>

enum { N = 300 };

float computed_while_loading;

static void *multiply(void *argument) {
    static float ones[N * N];
    static float c[N * N];
    for (int i = 0; i < N * N; i++) ones[i] = 1;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, N, N, N, 1, ones, N, ones, N, 0, c, N);
    computed_while_loading = c[N * N - 1];
    return argument;
}

__attribute__((constructor)) static void compute(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, multiply, NULL) == 0) pthread_join(thread, NULL);
}
