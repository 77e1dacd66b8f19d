#include "bench/plot.h"

#include "bench/chart.h"
#include "bench/console.h"
#include "bench/race.h"
#include "bench/values.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ITEMS = 4096 };

static const char *destination;
static chart figure;

static void name_draft(char draft[PATH_MAX]) { snprintf(draft, PATH_MAX, "%s.%ld", destination, (long)getpid()); }

static FILE *open_draft(const char *draft, int failure_status) {
    FILE *file = fopen(draft, "wx");
    if (!file) bench_fail(failure_status, "--plot: cannot write %s: %s", destination, strerror(errno));
    return file;
}

void plot_open(const char *path) {
    const char *suffix = strrchr(path, '.');
    if (!suffix || strcasecmp(suffix, ".svg") != 0)
        bench_fail(EXIT_USAGE, "--plot takes a file name that ends in .svg, not '%s'", path);
    struct stat existing;
    if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode))
        bench_fail(EXIT_USAGE, "--plot: %s is not a regular file", path);
    destination = path;
    char draft[PATH_MAX];
    name_draft(draft);
    fclose(open_draft(draft, EXIT_USAGE));
    remove(draft);
    figure = (chart){.unit = "GFLOPS", .items = bench_allocate(MAX_ITEMS, sizeof(chart_item))};
}

void plot_begin(plot_kind kind, const char *unit, const char *title, ...) {
    figure.kind = kind;
    figure.unit = unit;
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(figure.title, sizeof figure.title, title, arguments);
    va_end(arguments);
}

void plot_item(const char *label, double size, double peak) {
    if (!destination) return;
    if (figure.item_count == MAX_ITEMS) bench_fail(EXIT_USAGE, "--plot draws at most %d items", MAX_ITEMS);
    chart_item *item = &figure.items[figure.item_count++];
    snprintf(item->label, sizeof item->label, "%s", label);
    item->size = size;
    item->peak = peak;
    for (int i = 0; i < CHART_MAX_SERIES; i++) item->rates[i] = NAN;
}

void plot_value(const char *series, double rate) {
    if (!figure.item_count || !isfinite(rate)) return;
    int index = 0;
    while (index < figure.series_count && strcmp(figure.series[index], series) != 0) index++;
    if (index == CHART_MAX_SERIES) return;
    if (index == figure.series_count) snprintf(figure.series[figure.series_count++], CHART_NAME_SIZE, "%s", series);
    figure.items[figure.item_count - 1].rates[index] = rate;
}

static double median_peak(void) {
    double *peaks = bench_allocate(figure.item_count, sizeof *peaks);
    int count = 0;
    for (int i = 0; i < figure.item_count; i++)
        if (isfinite(figure.items[i].peak)) peaks[count++] = figure.items[i].peak;
    double peak = median_of(peaks, count);
    free(peaks);
    return peak;
}

static void write_figure(void) {
    char draft[PATH_MAX];
    name_draft(draft);
    FILE *file = open_draft(draft, EXIT_FAILURE);
    figure.peak = median_peak();
    chart_draw(&figure, file);
    bool failed = ferror(file);
    if (fclose(file) != 0 || failed || rename(draft, destination) != 0) {
        int cause = errno;
        remove(draft);
        bench_fail(EXIT_FAILURE, "--plot: cannot write %s: %s", destination, strerror(cause));
    }
}

void plot_close(void) {
    if (figure.series_count) write_figure();
    free(figure.items);
    figure = (chart){0};
    destination = NULL;
}
