/* gemv, symm, syrk, syr2k, trmm and trsm against plain products. What a routine must not read holds NaN. */
#include "src/runtime/memory.h"
#include "test/support/matrices.h"

#include <math.h>

#define CALL(size, name, ...) ((size) == 4 ? cblas_s##name(__VA_ARGS__) : cblas_d##name(__VA_ARGS__))
#define FREE_ALL(...) free_all((matrix *[]){__VA_ARGS__, NULL})

static void free_all(matrix **list) {
    for (; *list; list++) free_matrix(*list);
}

static CBLAS_UPLO uplo_of(bool lower) { return lower ? CblasLower : CblasUpper; }
static CBLAS_SIDE side_of(bool left) { return left ? CblasLeft : CblasRight; }

/* Now and then, the next call finds no memory. */
static void maybe_starve(void) {
    weft_fail_allocations(0, 0);
    if (random_int(0, 7)) return;
    weft_release_scratch();
    weft_fail_allocations(0, 1000);
}

static int end_starving(void **state) {
    (void)state;
    weft_fail_allocations(0, 0);
    return 0;
}

static void reverse_rows(matrix *x) {
    for (int i = 0; i < x->rows / 2; i++) {
        double first = at(x, i, 0);
        set_at(x, i, 0, at(x, x->rows - 1 - i, 0));
        set_at(x, x->rows - 1 - i, 0, first);
    }
}

static void gemv_case(int size) {
    bool row_major = random_bool(), long_k = random_int(0, 9) == 0;
    int outputs = random_size(long_k ? 20 : 900), inputs = random_size(long_k ? 12000 : 500);
    matrix a = random_matrix(size, outputs, inputs, random_bool());
    matrix x = random_matrix(size, inputs, 1, true), before = random_matrix(size, outputs, 1, true);
    double alpha = random_scalar(), beta = random_scalar();
    if (beta == 0) fill_matrix(&before, NAN);
    matrix y = copy_of(&before);
    int incx = random_bool() ? x.ld : -x.ld, incy = random_bool() ? y.ld : -y.ld;
    CBLAS_TRANSPOSE trans = trans_of(&a, row_major);
    int m = trans == CblasNoTrans ? outputs : inputs, n = trans == CblasNoTrans ? inputs : outputs;
    if (incy < 0) reverse_rows(&y);
    maybe_starve();
    CALL(size, gemv, layout_of(row_major), trans, m, n, alpha, a.data, a.ld, x.data, incx, beta, y.data, incy);
    if (incy < 0) reverse_rows(&y);
    if (incx < 0) reverse_rows(&x);
    assert_product("gemv", alpha, &a, &x, beta, &before, &y, 0);
    FREE_ALL(&a, &x, &before, &y);
}

static void symm_case(int size) {
    bool row_major = random_bool(), left = random_bool(), lower = random_bool();
    int m = random_size(200), n = random_size(200), order = left ? m : n;
    matrix whole = random_matrix(size, order, order, row_major), b = random_matrix(size, m, n, row_major);
    for (int i = 0; i < order; i++)
        for (int j = 0; j < i; j++) set_at(&whole, j, i, at(&whole, i, j));
    matrix a = copy_of(&whole), before = random_matrix(size, m, n, row_major);
    fill_triangle(&a, !lower, NAN);
    double alpha = random_scalar(), beta = random_scalar();
    if (beta == 0) fill_matrix(&before, NAN);
    matrix c = copy_of(&before);
    maybe_starve();
    CALL(size, symm, layout_of(row_major), side_of(left), uplo_of(lower), m, n, alpha, a.data, a.ld, b.data, b.ld, beta,
         c.data, c.ld);
    assert_product("symm", alpha, left ? &whole : &b, left ? &b : &whole, beta, &before, &c, 0);
    FREE_ALL(&whole, &a, &b, &before, &c);
}

/* [x y], so that syr2k is the one product [a b].[b a]'. */
static matrix side_by_side(const matrix *x, const matrix *y) {
    matrix both = random_matrix(x->size, x->rows, 2 * x->columns, true);
    for (int i = 0; i < x->rows; i++)
        for (int j = 0; j < both.columns; j++) set_at(&both, i, j, at(j < x->columns ? x : y, i, j % x->columns));
    return both;
}

static void rank_update_case(int size) {
    bool row_major = random_bool(), by_rows = random_bool(), twice = random_bool();
    CBLAS_UPLO uplo = uplo_of(random_bool());
    int n = random_size(220), k = random_size(130) - 1;
    matrix a = random_matrix(size, n, k, by_rows), b = random_matrix(size, n, k, by_rows);
    matrix before = random_matrix(size, n, n, row_major);
    double alpha = random_scalar(), beta = random_scalar();
    if (beta == 0) fill_matrix(&before, NAN);
    matrix c = copy_of(&before), ab = side_by_side(&a, &b), ba = side_by_side(&b, &a);
    CBLAS_TRANSPOSE trans = trans_of(&a, row_major);
    maybe_starve();
    if (twice)
        CALL(size, syr2k, layout_of(row_major), uplo, trans, n, k, alpha, a.data, a.ld, b.data, b.ld, beta, c.data,
             c.ld);
    else
        CALL(size, syrk, layout_of(row_major), uplo, trans, n, k, alpha, a.data, a.ld, beta, c.data, c.ld);
    matrix right = transposed(twice ? ba : a);
    assert_product(twice ? "syr2k" : "syrk", alpha, twice ? &ab : &a, &right, beta, &before, &c, uplo);
    FREE_ALL(&a, &b, &before, &c, &ab, &ba);
}

/* A solve is checked by multiplying back. */
static void triangular_case(int size) {
    bool row_major = random_bool(), left = random_bool(), lower = random_bool(), unit = random_bool(),
         solve = random_bool();
    int order = random_size(random_bool() ? 330 : 40), others = random_size(130);
    int m = left ? order : others, n = left ? others : order;
    matrix whole = random_matrix(size, order, order, random_bool());
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order; j++)
            set_at(&whole, i, j, i != j ? at(&whole, i, j) / order : unit ? 1 : 2 + at(&whole, i, j));
    matrix t = copy_of(&whole), before = random_matrix(size, m, n, row_major);
    fill_triangle(&whole, !lower, 0);
    fill_triangle(&t, !lower, NAN);
    for (int i = 0; unit && i < order; i++) set_at(&t, i, i, NAN);
    double alpha = solve ? ldexp(random_bool() ? 1 : -1, (int)random_int(-1, 1)) : random_scalar();
    if (alpha == 0) fill_matrix(&before, NAN);
    matrix x = copy_of(&before);
    CBLAS_TRANSPOSE trans = trans_of(&t, row_major);
    CBLAS_UPLO uplo = uplo_of(lower == (trans == CblasNoTrans));
    CBLAS_DIAG diag = unit ? CblasUnit : CblasNonUnit;
    maybe_starve();
    if (solve)
        CALL(size, trsm, layout_of(row_major), side_of(left), uplo, trans, diag, m, n, alpha, t.data, t.ld, x.data,
             x.ld);
    else
        CALL(size, trmm, layout_of(row_major), side_of(left), uplo, trans, diag, m, n, alpha, t.data, t.ld, x.data,
             x.ld);
    const matrix *input = solve ? &x : &before, *output = solve ? &before : &x;
    assert_product(solve ? "trsm" : "trmm", solve ? 1 / alpha : alpha, left ? &whole : input, left ? input : &whole, 0,
                   input, output, 0);
    FREE_ALL(&whole, &t, &before, &x);
}

static void test_gemv(void **state) {
    (void)state;
    for_random_settings(100, gemv_case);
}

static void test_symm(void **state) {
    (void)state;
    for_random_settings(60, symm_case);
}

static void test_syrk_and_syr2k(void **state) {
    (void)state;
    for_random_settings(80, rank_update_case);
}

static void test_trmm_and_trsm(void **state) {
    (void)state;
    for_random_settings(150, triangular_case);
}

static void test_the_missing_triangle_spreads_no_nan(void **state) {
    (void)state;
    const double t[] = {2, 0, 1, 2};
    double x[] = {4, INFINITY};
    cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 2, 1, 1, t, 2, x, 1);
    assert_true(x[0] == 8 && x[1] == INFINITY);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, 2, 1, 1, t, 2, x, 1);
    assert_true(x[0] == 4 && x[1] == INFINITY);
}

static void test_a_tiny_diagonal_does_not_overflow(void **state) {
    (void)state;
    const float t = 0x1p-140F;
    float x = 0x1p-130F;
    cblas_strsm(CblasColMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasNonUnit, 1, 1, 1, &t, 1, &x, 1);
    assert_true(x == 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(test_gemv, end_starving),
        cmocka_unit_test_teardown(test_symm, end_starving),
        cmocka_unit_test_teardown(test_syrk_and_syr2k, end_starving),
        cmocka_unit_test_teardown(test_trmm_and_trsm, end_starving),
        cmocka_unit_test(test_the_missing_triangle_spreads_no_nan),
        cmocka_unit_test(test_a_tiny_diagonal_does_not_overflow),
    };
    return cmocka_run_group_tests_name("blas", tests, NULL, NULL);
}
