/* weft_convert, against the definition of the formats: every 16-bit pattern, and both sides of every tie. */
#include <weft.h>

#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct format {
    weft_type type;
    int fraction_bits, bias;
    uint16_t infinity;
} format;

static const format formats[] = {{WEFT_F16, 10, 15, 0x7c00}, {WEFT_BF16, 7, 127, 0x7f80}};
enum { FORMATS = 2, SIGN = 0x8000, PATTERNS = 0x10000 };

/* For the pattern of infinity, the power of two that would come next. */
static double magnitude_of(const format *f, unsigned bits) {
    int exponent = (int)(bits >> f->fraction_bits);
    unsigned fraction = bits & ((1U << f->fraction_bits) - 1);
    if (exponent == 0) return ldexp(fraction, 1 - f->bias - f->fraction_bits);
    return ldexp(fraction + (1U << f->fraction_bits), exponent - f->bias - f->fraction_bits);
}

static unsigned narrowed(const format *f, float value) {
    uint16_t bits = 0;
    assert_int_equal(weft_convert(WEFT_F32, &value, f->type, &bits, 1), WEFT_OK);
    return bits;
}

static void every_pattern_widens_exactly_and_comes_back(void **state) {
    (void)state;
    static uint16_t patterns[PATTERNS];
    static uint16_t back[PATTERNS];
    static float wide[PATTERNS];
    for (unsigned i = 0; i < PATTERNS; i++) patterns[i] = (uint16_t)i;
    for (const format *f = formats; f < formats + FORMATS; f++) {
        assert_int_equal(weft_convert(f->type, patterns, WEFT_F32, wide, PATTERNS), WEFT_OK);
        assert_int_equal(weft_convert(WEFT_F32, wide, f->type, back, PATTERNS), WEFT_OK);
        for (unsigned i = 0; i < PATTERNS; i++) {
            unsigned magnitude = i % SIGN;
            assert_int_equal(signbit(wide[i]) != 0, i >= SIGN);
            if (magnitude > f->infinity) {
                assert_true(isnan(wide[i]));
                assert_int_equal(back[i], i | 1U << (f->fraction_bits - 1));
                continue;
            }
            assert_true(fabsf(wide[i]) == (magnitude == f->infinity ? INFINITY : magnitude_of(f, magnitude)));
            assert_int_equal(back[i], i);
        }
    }
}

static void narrowing_rounds_to_nearest_even(void **state) {
    (void)state;
    for (const format *f = formats; f < formats + FORMATS; f++) {
        for (unsigned below = 0; below < f->infinity; below++) {
            float tie = (float)((magnitude_of(f, below) + magnitude_of(f, below + 1)) / 2);
            assert_int_equal(narrowed(f, nextafterf(tie, 0)), below);
            assert_int_equal(narrowed(f, tie), below + below % 2);
            assert_int_equal(narrowed(f, -nextafterf(tie, INFINITY)), SIGN + below + 1);
        }
        assert_int_equal(narrowed(f, 0x1.fffffep127F), f->infinity);
        assert_int_equal(narrowed(f, 0x1p-149F), 0);
    }
}

static void a_nan_with_only_low_payload_bits_stays_a_nan(void **state) {
    (void)state;
    const uint32_t bits = 0x7f800001;
    for (const format *f = formats; f < formats + FORMATS; f++) {
        uint16_t half = 0;
        assert_int_equal(weft_convert(WEFT_F32, &bits, f->type, &half, 1), WEFT_OK);
        assert_in_range(half, f->infinity + 1, SIGN - 1);
    }
}

static void the_floating_point_environment_plays_no_part(void **state) {
    (void)state;
    assert_int_equal(fesetround(FE_UPWARD), 0);
    feclearexcept(FE_ALL_EXCEPT);
    unsigned half = narrowed(&formats[0], 0x1.0001p0F);
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fesetround(FE_TONEAREST);
    assert_int_equal(half, 0x3c00);
    assert_int_equal(raised, 0);
}

static void buffers_need_no_alignment(void **state) {
    (void)state;
    const float values[3] = {1, -2, 0.5F};
    const uint16_t expected[3] = {0x3c00, 0xc000, 0x3800};
    char from[1 + sizeof values];
    char to[2 + sizeof expected] = {0};
    memcpy(from + 1, values, sizeof values);
    assert_int_equal(weft_convert(WEFT_F32, from + 1, WEFT_F16, to + 1, 3), WEFT_OK);
    assert_memory_equal(to + 1, expected, sizeof expected);
    assert_int_equal(to[0] | to[sizeof to - 1], 0);
}

static void expect_refusal(weft_status status, weft_status expected, const char *cause) {
    assert_int_equal(status, expected);
    assert_non_null(strstr(weft_last_error(), cause));
}

static void bad_arguments_are_named_and_nothing_is_written(void **state) {
    (void)state;
    float wide[2] = {1, 2};
    uint16_t half[2] = {7, 7};
    expect_refusal(weft_convert((weft_type)9, wide, WEFT_F16, half, 2), WEFT_INVALID_ARGUMENT, "from_type is 9");
    expect_refusal(weft_convert(WEFT_F32, wide, (weft_type)-1, half, 2), WEFT_INVALID_ARGUMENT, "to_type is -1");
    expect_refusal(weft_convert(WEFT_F32, wide, WEFT_S8, half, 2), WEFT_UNSUPPORTED, "to_type is 3");
    expect_refusal(weft_convert(WEFT_F32, NULL, WEFT_F16, half, 2), WEFT_INVALID_ARGUMENT, "from is NULL");
    expect_refusal(weft_convert(WEFT_F32, wide, WEFT_F16, NULL, 2), WEFT_INVALID_ARGUMENT, "to is NULL");
    expect_refusal(weft_convert(WEFT_F32, wide, WEFT_F16, half, SIZE_MAX), WEFT_INVALID_ARGUMENT, "count");
    expect_refusal(weft_convert(WEFT_F32, wide, WEFT_F16, wide + 1, 2), WEFT_INVALID_ARGUMENT, "overlap");
    assert_true(half[0] == 7 && half[1] == 7 && wide[1] == 2);
    assert_int_equal(weft_convert(WEFT_F32, NULL, WEFT_F16, NULL, 0), WEFT_OK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pattern_widens_exactly_and_comes_back),
        cmocka_unit_test(narrowing_rounds_to_nearest_even),
        cmocka_unit_test(a_nan_with_only_low_payload_bits_stays_a_nan),
        cmocka_unit_test(the_floating_point_environment_plays_no_part),
        cmocka_unit_test(buffers_need_no_alignment),
        cmocka_unit_test(bad_arguments_are_named_and_nothing_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
