#include "test/support/support.h"

#include <stdio.h>
#include <stdlib.h>

static void print_skipped(const char *format, va_list arguments) {
    printf("skipped: ");
    vprintf(format, arguments);
    printf("\n");
    fflush(stdout);
}

void report_skipped(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_skipped(format, arguments);
    va_end(arguments);
}

void skip_because(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_skipped(format, arguments);
    va_end(arguments);
    skip();
    abort(); /* not reached: skip() jumps out of the test */
}

int64_t test_setting(const char *name, int64_t fallback) {
    const char *text = getenv(name);
    return text && *text ? strtoll(text, NULL, 10) : fallback;
}

int scaled_count(int full) {
    int64_t count = full * test_setting("TEST_PERCENT", 100) / 100;
    return count > 1 ? (int)count : 1;
}

bool run_is_reduced(void) { return test_setting("TEST_PERCENT", 100) < 100; }

bool run_is_emulated(void) { return test_setting("TEST_EMULATED", 0) != 0; }

bool run_is_sanitized(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    return true;
#elif defined(__has_feature)
    return __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
    return false;
#endif
}
