/* WEFT_VERBOSE: the choices made (1), and a line for each call (2). */
#ifndef WEFT_TRACE_H
#define WEFT_TRACE_H

#include <stdatomic.h>
#include <stdbool.h>

/* Negative until the environment has been read. */
extern atomic_int weft_verbosity;

/* One load where tracing is off. An entry point that sees true brackets its work with the next two. */
static inline bool weft_tracing(void) { return atomic_load_explicit(&weft_verbosity, memory_order_relaxed) != 0; }

/* Reads the environment and announces the kernel and threads if that is still to do; returns the time. */
double weft_trace_begin(void);

/* At level 2, prints "weft: ", the call as described, and the time since start. */
void weft_trace_end(double start, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
