/* A program that knows only <cblas.h>, for which weft-cblas and weft::cblas supply Weft's. */
#include <cblas.h>

#ifndef WEFT_CBLAS_H
#error "<cblas.h> is not Weft's"
#endif

int main(void) {
    const double a = 6, b = 7;
    double c = 0;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, 1, 1, 1, 1, &a, 1, &b, 1, 0, &c, 1);
    return c != 42;
}
