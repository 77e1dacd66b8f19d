/* kernels/vector/vec.h in portable C: 16-byte vectors, which the compiler maps to whatever the target has. */
#define VEC_REGISTERS 16

#if VEC_BITS == 64
#define VEC_LANES 2
typedef double vec __attribute__((vector_size(16)));
VEC_INLINE vec vec_splat(double x) { return (vec){x, x}; }
#else
#define VEC_LANES 4
typedef float vec __attribute__((vector_size(16)));
VEC_INLINE vec vec_splat(float x) { return (vec){x, x, x, x}; }
#endif

typedef vec_lane_bits vec_bits __attribute__((vector_size(16)));

VEC_INLINE vec vec_fma(vec a, vec b, vec c) { return a * b + c; }

VEC_INLINE vec vec_max(vec a, vec b) {
    vec_bits take_a = (vec_bits)(a > b);
    return (vec)((take_a & (vec_bits)a) | (~take_a & (vec_bits)b));
}

VEC_INLINE vec vec_min(vec a, vec b) { return -vec_max(-a, -b); }

VEC_INLINE vec vec_load_first(const real *p, int n) {
    vec v = {0};
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        if (i < n) v[i] = p[i];
    return v;
}

VEC_INLINE void vec_store_first(real *p, vec v, int n) {
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++)
        if (i < n) p[i] = v[i];
}

VEC_INLINE void vec_transpose(vec v[VEC_LANES]) {
    vec from[VEC_LANES];
    memcpy(from, v, sizeof from);
    VEC_UNROLL
    for (int i = 0; i < VEC_LANES; i++) {
#if VEC_BITS == 64
        v[i] = (vec){from[0][i], from[1][i]};
#else
        v[i] = (vec){from[0][i], from[1][i], from[2][i], from[3][i]};
#endif
    }
}
