#include "bench/tune_file.h"

#include "bench/console.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

weft_tuning tune_file_read(const char *path) {
    weft_tuning tuning = {0};
    struct stat status;
    if (stat(path, &status) != 0) return tuning;
    if (!S_ISREG(status.st_mode)) bench_fail(EXIT_USAGE, "cannot write %s: it is not a regular file", path);
    if (status.st_size && weft_tuning_read(path, &tuning) != WEFT_OK)
        bench_fail(EXIT_USAGE, "%s; mend or remove it, or choose another --output", weft_last_error());
    return tuning;
}

static mode_t mode_for(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0) return status.st_mode & 0777;
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

/* Returns 0 or the cause of the failure, and closes the file. */
static int write_and_close(int file, mode_t mode, const weft_tuning *tuning) {
    FILE *stream = fdopen(file, "w");
    if (!stream) {
        close(file);
        return ENOMEM;
    }
    weft_tuning_write(stream, tuning);
    int error = fflush(stream) == 0 && !ferror(stream) && fchmod(file, mode) == 0 && fsync(file) == 0 ? 0 : errno;
    return fclose(stream) == 0 || error ? error : errno;
}

static void replace_file(const char *path, const weft_tuning *tuning) {
    char resolved[PATH_MAX];
    const char *destination = realpath(path, resolved) ? resolved : path; /* a link stays a link */
    char temporary[PATH_MAX + 8];
    (void)snprintf(temporary, sizeof temporary, "%s.XXXXXX", destination);
    int file = mkstemp(temporary);
    if (file < 0) bench_fail(EXIT_USAGE, "cannot write %s: %s", path, strerror(errno));
    int error = write_and_close(file, mode_for(destination), tuning);
    if (!error && rename(temporary, destination) != 0) error = errno;
    if (!error) return;
    unlink(temporary);
    bench_fail(EXIT_FAILURE, "cannot write %s: %s", path, strerror(error));
}

void tune_file_update(const char *path, const weft_tuning_entry *entry) {
    /* Read anew, since another tuner may have added to it. */
    weft_tuning tuning = tune_file_read(path);
    if (entry && entry->count) bench_require(weft_tuning_put(&tuning, entry), path);
    if (entry && !entry->count) weft_tuning_remove(&tuning, entry);
    replace_file(path, &tuning);
    weft_tuning_free(&tuning);
}
