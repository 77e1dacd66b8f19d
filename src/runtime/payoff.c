#include "src/runtime/payoff.h"

#include "src/runtime/arithmetic.h"
#include "src/runtime/clock.h"
#include "src/runtime/job.h"
#include "src/runtime/settings.h"
#include "src/runtime/thread.h"

#include <stdatomic.h>

enum {
    CYCLES_PER_THREAD = 12000, /* the least work that can pay for moving its data to another core */
    CYCLES_PER_OFFER = 600,    /* what each further thread costs the caller */
    SMALL_CYCLES = 700000      /* more always pays, even for waking a worker */
};

/* A trial, by the number of the call within each period. The first calls of each kind only move the data. */
enum { TRY_THREADS = 48, TRY_ALONE = TRY_THREADS + 16, DECIDE = TRY_ALONE + 5, PERIOD = 1024 };

static _Atomic int64_t last_wanted;
static atomic_bool forced;

void weft_note_job_ended(void) { atomic_store_explicit(&last_wanted, weft_nanoseconds(), memory_order_relaxed); }

bool weft_loop_runs_alone(weft_call_loop *loop, double cycles, int64_t now) {
    if (cycles != loop->cycles) *loop = (weft_call_loop){.cycles = cycles};
    uint64_t call = loop->calls++ % PERIOD;
    if (call == TRY_THREADS) loop->fastest[0] = loop->fastest[1] = INT64_MAX;
    /* Of the calls with threads only the later half counts: until a worker is awake they run alone too. */
    if (call > (TRY_THREADS + TRY_ALONE) / 2 && call <= DECIDE)
        loop->fastest[loop->alone] = weft_min(loop->fastest[loop->alone], now - loop->last_call);
    loop->last_call = now;
    if (call == TRY_THREADS || call == TRY_ALONE) loop->alone = call == TRY_ALONE;
    if (call == DECIDE) loop->alone = loop->fastest[1] < loop->fastest[0];
    return loop->alone;
}

static bool small_work_pays(double cycles, weft_thread *thread) {
    int64_t now = weft_nanoseconds();
    /* A lone call leaves the workers asleep. The next wakes them, if it follows closely. */
    int64_t quiet = now - atomic_exchange_explicit(&last_wanted, now, memory_order_relaxed);
    if (quiet > WEFT_SPIN_NANOSECONDS && !weft_get_executor().run) return false;
    return !thread || !weft_loop_runs_alone(&thread->loop, cycles, now);
}

void weft_force_threads(bool on) { forced = on; }

int weft_threads_for(double cycles, const weft_resources *resources) {
    if (cycles < 2 * CYCLES_PER_THREAD && !forced) return 1;
    int limit = resources && resources->max_threads > 0 ? resources->max_threads : WEFT_MAX_THREADS;
    weft_thread *thread = weft_this_thread_if_any();
    if (limit == 1 || (thread && thread->in_task)) return 1;
    limit = (int)weft_min(limit, weft_get_num_threads());
    if (limit == 1 || forced) return limit;
    if (cycles < SMALL_CYCLES && !small_work_pays(cycles, thread)) return 1;
    int threads = 2;
    while (threads < limit &&
           cycles >= (double)((threads + 1) * weft_max(CYCLES_PER_THREAD, (int64_t)threads * CYCLES_PER_OFFER)))
        threads++;
    return threads;
}
