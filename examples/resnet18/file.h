#ifndef CLASSIFY_FILE_H
#define CLASSIFY_FILE_H

#include <stddef.h>

typedef struct file {
    const char *path;
    unsigned char *bytes;
    size_t size;
} file;

/* Like every function in this program, these print an error and exit with status 1 when they fail. */
file read_file(const char *path);
void *allocate(size_t bytes);
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
