#include "test/support/support.h"

static _Thread_local uint64_t state;
static _Thread_local bool seeded;

void random_seed(uint64_t seed) {
    state = seed ^ ((uint64_t)test_setting("TEST_SEED", 0) << 32);
    seeded = true;
}

/* SplitMix64. */
uint64_t random_bits(void) {
    if (!seeded) random_seed(0);
    state += 0x9E3779B97F4A7C15U;
    uint64_t bits = state;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

bool random_bool(void) { return random_bits() & 1; }

int64_t random_int(int64_t low, int64_t high) {
    uint64_t span = (uint64_t)high - (uint64_t)low + 1;
    return (int64_t)((uint64_t)low + (span ? random_bits() % span : random_bits()));
}

double random_real(void) { return (double)(random_bits() >> 11) * 0x1p-52 - 1; }

void random_fill_f32(float *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = (float)(int32_t)(random_bits() >> 40) * 0x1p-23F - 1;
}

void random_fill_f64(double *values, size_t count) {
    for (size_t i = 0; i < count; i++) values[i] = random_real();
}

void random_fill_bytes(void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) ((unsigned char *)bytes)[i] = (unsigned char)random_bits();
}
