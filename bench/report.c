#include "bench/report.h"

#include "bench/console.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_CELLS = 72, HEADING_SIZE = 80, TEXT_SIZE = 256, NUMBER_WIDTH = 6 };

typedef struct cell {
    char heading[HEADING_SIZE], text[TEXT_SIZE];
    int width;
    bool is_text;
} cell;

static struct {
    report_format format;
    section_kind kind;
    char key[HEADING_SIZE], title[TEXT_SIZE];
    int sections, rows; /* printed so far: in all, and of this section */
    cell cells[MAX_CELLS];
    int count;
} report;

void report_open(report_format format) {
    memset(&report, 0, sizeof report);
    report.format = format;
}

static void end_section(void) {
    if (report.format == FORMAT_JSON && report.rows && report.kind == SECTION_ROWS) fputs("\n  ]", stdout);
    report.rows = 0;
    report.count = 0;
}

void report_close(void) {
    progress_clear();
    end_section();
    if (report.format == FORMAT_JSON && report.sections) fputs("\n}\n", stdout);
    report.sections = 0;
}

void report_section(section_kind kind, const char *key, const char *title, ...) {
    end_section();
    report.kind = kind;
    snprintf(report.key, sizeof report.key, "%s", key);
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(report.title, sizeof report.title, title, arguments);
    va_end(arguments);
}

static void add_cell(const char *heading, int width, const char *text, bool is_text) {
    if (report.count == MAX_CELLS) bench_fail(EXIT_FAILURE, "more than %d columns in %s", MAX_CELLS, report.key);
    cell *next = &report.cells[report.count++];
    snprintf(next->heading, sizeof next->heading, "%s", heading);
    snprintf(next->text, sizeof next->text, "%s", text);
    next->is_text = is_text;
    if (!report.rows) next->width = (int)fmax(width, fmax((double)strlen(heading), (double)strlen(text)));
}

void report_text(const char *heading, int width, const char *text) { add_cell(heading, width, text, true); }

void report_integer(const char *heading, int64_t value) {
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRId64, value);
    add_cell(heading, NUMBER_WIDTH, text, false);
}

void report_number(const char *heading, int decimals, double value) {
    static const char *const absent[] = {[FORMAT_TABLE] = "-", [FORMAT_CSV] = "", [FORMAT_JSON] = "null"};
    char text[TEXT_SIZE];
    if (!isfinite(value))
        snprintf(text, sizeof text, "%s", absent[report.format]);
    else if (report.format == FORMAT_TABLE)
        snprintf(text, sizeof text, "%.*f", decimals, value);
    else
        snprintf(text, sizeof text, "%.6g", value);
    add_cell(heading, NUMBER_WIDTH + (decimals > 2 ? decimals + 1 : 0), text, false);
}

/* ---- Tables ---- */

static void print_aligned(bool headings) {
    for (int i = 0; i < report.count; i++) {
        const cell *c = &report.cells[i];
        int left_aligned = i + 1 < report.count ? -c->width : 0;
        printf("  %*s", c->is_text ? left_aligned : c->width, headings ? c->heading : c->text);
    }
    putchar('\n');
}

static void print_record(void) {
    int width = 0;
    for (int i = 0; i < report.count; i++) width = (int)fmax(width, (double)strlen(report.cells[i].heading));
    for (int i = 0; i < report.count; i++) printf("  %-*s  %s\n", width, report.cells[i].heading, report.cells[i].text);
}

static void print_digest(void) {
    for (int i = 0; i < report.count; i++)
        printf("%s%s %s", i ? ", " : "  ", report.cells[i].heading, report.cells[i].text);
    putchar('\n');
}

static void print_table_row(void) {
    if (!report.rows) printf("%s%s\n", report.sections ? "\n" : "", report.title);
    if (report.kind == SECTION_RECORD) {
        print_record();
    } else if (report.kind == SECTION_DIGEST) {
        print_digest();
    } else {
        if (!report.rows) print_aligned(true);
        print_aligned(false);
    }
}

/* ---- CSV and JSON ---- */

static void print_key(const char *heading) {
    for (const char *c = heading; *c; c++) {
        if (*c == '%')
            fputs("percent", stdout);
        else if (*c == '/')
            fputs("_per_", stdout);
        else
            putchar(isalnum((unsigned char)*c) ? tolower((unsigned char)*c) : '_');
    }
}

static void print_csv_text(const char *text) {
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    fputs(quote, stdout);
    for (const char *c = text; *c; c++) {
        if (*c == '"') putchar('"');
        putchar(*c);
    }
    fputs(quote, stdout);
}

static void print_csv_line(void (*print)(const char *), bool headings) {
    for (int i = 0; i < report.count; i++) {
        if (i) putchar(',');
        print(headings ? report.cells[i].heading : report.cells[i].text);
    }
    putchar('\n');
}

static void print_csv_row(void) {
    if (report.kind == SECTION_DIGEST) return;
    if (!report.rows && report.sections) putchar('\n');
    if (!report.rows) print_csv_line(print_key, true);
    print_csv_line(print_csv_text, false);
}

static void print_json_text(const char *text) {
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\' || *c < ' ')
            printf("\\u%04x", *c);
        else
            putchar(*c);
    }
    putchar('"');
}

static void print_json_row(void) {
    if (!report.rows) printf("%s\n  \"%s\": ", report.sections ? "," : "{", report.key);
    if (report.kind == SECTION_ROWS) printf("%s\n    ", report.rows ? "," : "[");
    putchar('{');
    for (int i = 0; i < report.count; i++) {
        fputs(i ? ", \"" : "\"", stdout);
        print_key(report.cells[i].heading);
        fputs("\": ", stdout);
        if (report.cells[i].is_text)
            print_json_text(report.cells[i].text);
        else
            fputs(report.cells[i].text, stdout);
    }
    putchar('}');
}

void report_end_row(void) {
    progress_clear();
    switch (report.format) {
    case FORMAT_TABLE: print_table_row(); break;
    case FORMAT_CSV: print_csv_row(); break;
    case FORMAT_JSON: print_json_row(); break;
    }
    fflush(stdout);
    if (!report.rows) report.sections++;
    report.rows++;
    report.count = 0;
}
