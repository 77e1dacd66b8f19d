/* Runs weft-bench as a user would, for the tests named test_bench_*. */
#ifndef WEFT_TEST_BENCH_PROGRAM_H
#define WEFT_TEST_BENCH_PROGRAM_H

typedef struct bench_outcome {
    int status; /* -1 if a signal ended it */
    char out[1 << 16], err[1 << 12];
} bench_outcome;

/* The formatted text is cut into arguments at spaces. The outcome is valid until the next run. Skips the test under
 * emulation. */
const bench_outcome *run_bench(const char *format, ...) __attribute__((format(printf, 1, 2)));

void assert_contains(const char *text, const char *part);

/* The number that follows the nth "key": in JSON, counting from 0; NaN for null. */
double json_number(const char *json, const char *key, int nth);

/* For the JSON that the bench writes: objects, arrays, strings, numbers and null. */
void assert_json_is_well_formed(const char *json);

#endif
