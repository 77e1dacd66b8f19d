/* Arrays of float or double behind one type, told apart by the size of an element. */
#ifndef WEFT_TEST_REALS_H
#define WEFT_TEST_REALS_H

#include "test/support/support.h"

#include <float.h>

static inline double real_at(const void *values, int size, int64_t i) {
    return size == 8 ? ((const double *)values)[i] : ((const float *)values)[i];
}

static inline void set_real(void *values, int size, int64_t i, double value) {
    if (size == 8)
        ((double *)values)[i] = value;
    else
        ((float *)values)[i] = (float)value;
}

static inline double real_epsilon(int size) { return size == 8 ? DBL_EPSILON : FLT_EPSILON; }

/* Random values beside a guard page. */
static inline void *guarded_reals(int size, int64_t count, guard_side side) {
    void *values = guarded_alloc((size_t)(count * size), side);
    for (int64_t i = 0; i < count; i++) set_real(values, size, i, random_real());
    return values;
}

#endif
