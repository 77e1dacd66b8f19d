#include "kernels/blas.h"
#include "kernels/vector/transfer.h"

/* ---- Dot products ---- */

enum { MAX_DOT_COLUMNS = 6, LINE_VALUES = 64 / sizeof(real) };

VEC_INLINE real *element(weft_matrix x, int64_t i, int64_t j) { return (real *)weft_from(x, i, j).data; }

VEC_INLINE real sum_of_lanes(vec v) {
    VEC_UNROLL
    for (int lanes = VEC_LANES; lanes > 1; lanes /= 2) v = vec_evens(v, v) + vec_odds(v, v);
    return v[0];
}

VEC_INLINE void dot_step(vec sums[][MAX_DOT_COLUMNS], weft_matrix a, weft_matrix b, int rows, int columns, int64_t p,
                         int64_t lanes) {
    vec lines[MAX_DOT_COLUMNS];
    VEC_UNROLL
    for (int j = 0; j < columns; j++) lines[j] = vec_load_upto(element(b, 0, j) + p, lanes);
    VEC_UNROLL
    for (int i = 0; i < rows; i++) {
        vec x = vec_load_upto(element(a, i, 0) + p, lanes);
        VEC_UNROLL
        for (int j = 0; j < columns; j++) sums[i][j] = vec_fma(x, lines[j], sums[i][j]);
    }
}

VEC_INLINE void dot_tile(const weft_dots *dots, int64_t first, int rows, int columns) {
    weft_matrix a = dots->a, b = weft_from(dots->b, 0, first);
    vec sums[WEFT_MAX_DOT_ROWS][MAX_DOT_COLUMNS] = {{{0}}};
    int64_t p = 0, k = dots->k;
    for (; p + LINE_VALUES <= k; p += LINE_VALUES) {
        VEC_UNROLL
        for (int j = 0; j < columns; j++) __builtin_prefetch(element(b, 0, columns + j) + p, 0, 2);
        VEC_UNROLL
        for (int lane = 0; lane < LINE_VALUES; lane += VEC_LANES)
            dot_step(sums, a, b, rows, columns, p + lane, VEC_LANES);
    }
    for (; p < k; p += VEC_LANES) dot_step(sums, a, b, rows, columns, p, k - p);

    real totals[WEFT_MAX_DOT_ROWS][MAX_DOT_COLUMNS];
    VEC_UNROLL
    for (int i = 0; i < rows; i++) {
        VEC_UNROLL
        for (int j = 0; j < columns; j++) totals[i][j] = sum_of_lanes(sums[i][j]);
    }
    real alpha = (real)dots->alpha, beta = (real)dots->beta;
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) {
            real *c = element(dots->c, i, first + j);
            *c = beta == 0 ? alpha * totals[i][j] : alpha * totals[i][j] + beta * *c;
        }
}

VEC_INLINE void dot_rows(const weft_dots *dots, int rows, int columns) {
    int64_t j = 0;
    for (; j + columns <= dots->n; j += columns) dot_tile(dots, j, rows, columns);
    for (; j < dots->n; j++) dot_tile(dots, j, rows, 1);
}

static void dot_products(const weft_dots *dots) {
    switch (dots->m) {
    case 1: dot_rows(dots, 1, MAX_DOT_COLUMNS); break;
    case 2: dot_rows(dots, 2, 4); break;
    case 3: dot_rows(dots, 3, VEC_REGISTERS > 16 ? 4 : 3); break;
    default: dot_rows(dots, 4, VEC_REGISTERS > 16 ? 4 : 3);
    }
}

/* ---- Copies ---- */

static void copy(weft_matrix to, weft_matrix from, int64_t rows, int64_t columns) {
    if (from.column != sizeof(real) && from.row == sizeof(real)) {
        copy(weft_transposed(to), weft_transposed(from), columns, rows);
    } else if (from.column == sizeof(real) && to.column == sizeof(real)) {
        for (int64_t i = 0; i < rows; i++) copy_values(element(to, i, 0), element(from, i, 0), columns);
    } else if (from.column == sizeof(real) && to.row == sizeof(real) && rows > 1) {
        int64_t i = 0;
        for (; i + VEC_LANES <= rows; i += VEC_LANES)
            transpose_lines(to.data + i * to.row, to.column, from.data + i * from.row, from.row, columns, VEC_LANES,
                            VEC_LANES);
        if (i < rows)
            transpose_lines(to.data + i * to.row, to.column, from.data + i * from.row, from.row, columns, rows - i,
                            rows - i);
    } else {
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++) *element(to, i, j) = *element(from, i, j);
    }
}

/* ---- Small triangles ---- */

/* sum + sign * (row i of T, off the diagonal) . X */
VEC_INLINE vec add_off_diagonal(const weft_substitution *s, int64_t i, int64_t column, vec sum, bool subtract) {
    for (int64_t j = s->lower ? 0 : i + 1; j < (s->lower ? i : s->order); j++) {
        vec t = vec_splat(*element(s->t, i, j));
        if (subtract) t = -t;
        sum = vec_fma(t, vec_load((const real *)(s->x.data + j * s->x.row) + column), sum);
    }
    return sum;
}

/* A solve needs the rows that it has finished, and a product those that it has not yet touched. */
VEC_INLINE void substitute(weft_substitution s, bool solving) {
    for (int64_t turn = 0; turn < s.order; turn++) {
        int64_t i = s.lower == solving ? turn : s.order - 1 - turn;
        real *row = element(s.x, i, 0);
        vec diagonal = vec_splat(s.unit_diagonal ? 1 : *element(s.t, i, i));
        for (int64_t column = 0; column < s.columns; column += VEC_LANES) {
            vec x = vec_load(row + column);
            if (!solving) x *= diagonal;
            x = add_off_diagonal(&s, i, column, x, solving);
            /* A reciprocal would overflow on a tiny diagonal. */
            if (solving && !s.unit_diagonal) x /= diagonal;
            vec_store(row + column, x);
        }
    }
}

static void solve(const weft_substitution *s) { substitute(*s, true); }
static void multiply(const weft_substitution *s) { substitute(*s, false); }

const weft_blas_routines VEC_NAME(weft_blas) = {dot_products, copy, solve, multiply};
