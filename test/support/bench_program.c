#include "test/support/bench_program.h"

#include "test/support/support.h"

#include <math.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void read_back(FILE *file, char *text, size_t size) {
    rewind(file);
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
}

const bench_outcome *run_bench(const char *format, ...) {
    static bench_outcome outcome;
    if (run_is_emulated()) skip_because("it starts a program");
    char line[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    char *words[64] = {TEST_BUILD_DIR "/weft-bench"};
    char *rest = NULL;
    for (size_t i = 1; i + 1 < COUNT_OF(words); i++) words[i] = strtok_r(i == 1 ? line : NULL, " ", &rest);

    FILE *out = tmpfile();
    FILE *err = tmpfile();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(out), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(err), STDERR_FILENO);
    pid_t child = 0;
    int status = 0;
    assert_int_equal(posix_spawn(&child, words[0], &actions, NULL, words, environ), 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    outcome.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    read_back(out, outcome.out, sizeof outcome.out);
    read_back(err, outcome.err, sizeof outcome.err);
    return &outcome;
}

void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) fail_msg("no '%s' in:\n%s", part, text);
}

double json_number(const char *json, const char *key, int nth) {
    char prefix[80];
    int length = snprintf(prefix, sizeof prefix, "\"%s\": ", key);
    for (int i = 0; i <= nth; i++) {
        assert_contains(json, prefix);
        json = strstr(json, prefix) + length;
    }
    return strncmp(json, "null", 4) == 0 ? NAN : strtod(json, NULL);
}

static bool take(const char **at, char wanted) {
    *at += strspn(*at, " \n");
    if (**at != wanted) return false;
    ++*at;
    return true;
}

static bool take_string(const char **at) {
    if (!take(at, '"')) return false;
    *at += strcspn(*at, "\"\n");
    return **at == '"' && take(at, '"');
}

static bool take_value(const char **at) {
    bool object = take(at, '{');
    if (object || take(at, '[')) {
        do {
            if (object && !(take_string(at) && take(at, ':'))) return false;
            if (!take_value(at)) return false;
        } while (take(at, ','));
        return take(at, object ? '}' : ']');
    }
    if (**at == '"') return take_string(at);
    size_t length = strncmp(*at, "null", 4) == 0 ? 4 : strspn(*at, "0123456789+-.e");
    *at += length;
    return length > 0;
}

void assert_json_is_well_formed(const char *json) {
    const char *at = json;
    if (!take_value(&at) || strcmp(at, "\n") != 0) fail_msg("bad JSON at byte %d of:\n%s", (int)(at - json), json);
}
