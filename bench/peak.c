/* weft-bench peak */
#include "bench/ceiling.h"
#include "bench/commands.h"
#include "bench/console.h"
#include "bench/report.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CORE_KINDS = 8 };

typedef struct core_kind {
    char name[CPU_NAME_SIZE];
    cpu_set_t cpus;
} core_kind;

typedef struct machine {
    cpu_set_t allowed;
    core_kind kinds[MAX_CORE_KINDS];
    int kind_count, name_width;
} machine;

static void add_cpu(machine *host, int cpu) {
    char name[CPU_NAME_SIZE];
    cpu_name(name);
    int kind = 0;
    while (kind < host->kind_count && strcmp(host->kinds[kind].name, name) != 0) kind++;
    if (kind == MAX_CORE_KINDS) return;
    if (kind == host->kind_count) memcpy(host->kinds[host->kind_count++].name, name, sizeof name);
    if ((int)strlen(name) > host->name_width) host->name_width = (int)strlen(name);
    CPU_SET(cpu, &host->kinds[kind].cpus);
}

/* Visits each allowed CPU to ask its name. Where threads cannot be moved, all cores count as one kind. */
static void find_core_kinds(machine *host) {
    sched_getaffinity(0, sizeof host->allowed, &host->allowed);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(cpu, &one);
        if (CPU_ISSET(cpu, &host->allowed) && sched_setaffinity(0, sizeof one, &one) == 0) add_cpu(host, cpu);
    }
    if (host->kind_count == 0) add_cpu(host, 0);
    sched_setaffinity(0, sizeof host->allowed, &host->allowed);
}

typedef struct limit {
    const peak_loop *loop; /* NULL for memory */
    memory_access access;
} limit;

/* Nothing is paired with these figures, and a disturbance can only lower them. */
static double best_rate(const contender *timed) {
    double seconds = timed->seconds[0];
    for (int i = 1; i < timed->rounds; i++) seconds = fmin(seconds, timed->seconds[i]);
    return 1e-9 * timed->operations / seconds;
}

static void report_limit(const machine *host, limit what, const char *core, int threads, int rounds) {
    contender timed = what.loop ? loop_contender(what.loop, threads) : memory_contender(what.access, threads);
    const char *name = what.loop ? what.loop->name : timed.name;
    progress_show("peak: %s", name);
    race(&timed, 1, rounds, name);
    report_text("limit", 14, name);
    report_text("type", 4, what.loop ? type_names[what.loop->type] : "");
    report_integer("threads", threads);
    report_number("rate", 1, best_rate(&timed));
    report_text("unit", 6, what.loop ? type_rate_unit(what.loop->type) : "GB/s");
    report_text("core", host->name_width, core);
    report_end_row();
    race_release(&timed, 1);
}

static void report_on_all_cores(const machine *host, limit what, const bench_options *options) {
    for (const core_kind *kind = host->kinds; kind < host->kinds + host->kind_count; kind++) {
        sched_setaffinity(0, sizeof kind->cpus, &kind->cpus);
        report_limit(host, what, kind->name, 1, options->rounds);
    }
    sched_setaffinity(0, sizeof host->allowed, &host->allowed);
    if (options->threads > 1)
        report_limit(host, what, host->kind_count > 1 ? "all" : host->kinds[0].name, options->threads, options->rounds);
}

int command_peak(const bench_options *options) {
    machine host = {0};
    find_core_kinds(&host);
    report_section(SECTION_ROWS, "peak", "Measured peaks");
    bool any = false;
    for (const peak_loop *loop = peak_loops; loop->name; loop++) {
        if (!peak_loop_usable(loop) || (options->type >= 0 && (int)loop->type != options->type)) continue;
        report_on_all_cores(&host, (limit){.loop = loop}, options);
        any = true;
    }
    if (!any && options->type >= 0) bench_warn("this CPU has no %s arithmetic", type_names[options->type]);
    report_on_all_cores(&host, (limit){.access = MEMORY_READ}, options);
    report_on_all_cores(&host, (limit){.access = MEMORY_COPY}, options);
    return EXIT_SUCCESS;
}
