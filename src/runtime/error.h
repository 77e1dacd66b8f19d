/* Failures and warnings. */
#ifndef WEFT_ERROR_H
#define WEFT_ERROR_H

#include <weft.h>

/* Records the message for weft_last_error() and returns status. */
weft_status weft_fail(weft_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints "weft: ", the message and a newline to standard error. */
void weft_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
