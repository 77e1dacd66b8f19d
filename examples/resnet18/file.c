#include "file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("classify: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void *allocate(size_t bytes) {
    void *memory = calloc(1, bytes);
    if (!memory) fail("out of memory for %zu bytes", bytes);
    return memory;
}

file read_file(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) fail("%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode)) fail("%s: not a regular file", path);
    if (status.st_size == 0) fail("%s: the file is empty", path);

    FILE *stream = fopen(path, "rb");
    if (!stream) fail("%s: %s", path, strerror(errno));
    file contents = {path, allocate((size_t)status.st_size), (size_t)status.st_size};
    if (fread(contents.bytes, 1, contents.size, stream) != contents.size) fail("%s: cannot read all of it", path);
    fclose(stream);
    return contents;
}
