/* The vector type of kernels/vector/vec.h, for NEON. */
#include <arm_neon.h>

#define VEC_REGISTERS 32

#if VEC_BITS == 64

#define VEC_LANES 2
typedef float64x2_t vec;

VEC_INLINE vec vec_splat(double x) { return vdupq_n_f64(x); }
VEC_INLINE vec vec_fma(vec a, vec b, vec c) { return vfmaq_f64(c, a, b); }
VEC_INLINE vec vec_max(vec a, vec b) { return vmaxq_f64(a, b); }
VEC_INLINE vec vec_min(vec a, vec b) { return vminq_f64(a, b); }

VEC_INLINE void vec_transpose(vec *v) {
    vec first = vzip1q_f64(v[0], v[1]);
    v[1] = vzip2q_f64(v[0], v[1]);
    v[0] = first;
}

#else

#define VEC_LANES 4
typedef float32x4_t vec;

VEC_INLINE vec vec_splat(float x) { return vdupq_n_f32(x); }
VEC_INLINE vec vec_fma(vec a, vec b, vec c) { return vfmaq_f32(c, a, b); }
VEC_INLINE vec vec_max(vec a, vec b) { return vmaxq_f32(a, b); }
VEC_INLINE vec vec_min(vec a, vec b) { return vminq_f32(a, b); }

VEC_INLINE void vec_transpose(vec *v) {
    float32x4x2_t even = vzipq_f32(v[0], v[2]);
    float32x4x2_t odd = vzipq_f32(v[1], v[3]);
    v[0] = vzip1q_f32(even.val[0], odd.val[0]);
    v[1] = vzip2q_f32(even.val[0], odd.val[0]);
    v[2] = vzip1q_f32(even.val[1], odd.val[1]);
    v[3] = vzip2q_f32(even.val[1], odd.val[1]);
}

#endif

/* NEON has no masks, so these go lane by lane. */
VEC_INLINE vec vec_load_first(const real *p, int n) {
    vec v = vec_splat(0);
    VEC_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (lane < n) v[lane] = p[lane];
    return v;
}

VEC_INLINE void vec_store_first(real *p, vec v, int n) {
    VEC_UNROLL
    for (int lane = 0; lane < VEC_LANES; lane++)
        if (lane < n) p[lane] = v[lane];
}
