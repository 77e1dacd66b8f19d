/* Multiplies two small matrices. Against an installed Weft:
 *     cc sgemm.c $(pkg-config --cflags --libs weft) */
#include <stdio.h>
#include <weft.h>
#include <weft/cblas.h>

int main(void) {
    enum { M = 2, N = 2, K = 3 };
    const float a[M * K] = {1, 2, 3, 4, 5, 6};
    const float b[K * N] = {7, 8, 9, 10, 11, 12};
    float c[M * N];

    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, M, N, K, 1.0F, a, K, b, N, 0.0F, c, N);

    printf("Weft %s\n%g %g\n%g %g\n", weft_version(), c[0], c[1], c[2], c[3]);
    return 0;
}
