#include "agent/hotspot/fine_records.h"

#include "agent/hotspot/code.h"
#include "agent/hotspot/flags.h"
#include "base/log.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

#define LEAST_FREE (16 * MEGABYTE)
#define TIME_FOR_A_MEGABYTE (20 * MILLISECOND) /* at the least, for all compiler threads together */
#define SHORTEST_SLEEP (50 * MILLISECOND)

enum { RECENT_IDS = 65536 };

static volatile bool *flag;
static bool was_on;
static size_t use_limit; /* 0 if the cache needs no watching */
static uint32_t last_id_before;

/* A compilation gets its id when it is queued, so older ones can still come after the flag is off. Those that
 * were finished by then are noted, by their distance below the latest. */
static atomic_bool is_off_again;
static uint32_t last_id_with;
static uint8_t finished[RECENT_IDS / 8];

void fine_records_init(bool running) {
    VmFlag wanted = flag_find("DebugNonSafepoints"), cache = flag_find("ReservedCodeCacheSize");
    bool use_code_cache = !vm.nmethod.records.from_pointer && cache.value;
    size_t size = use_code_cache ? load_word(cache.value) : 0,
           limit = MIN(size / 2, size - MIN(size, LEAST_FREE));
    flag = (bool *)wanted.value;
    if (flag && !*flag && wanted.is_default && (!use_code_cache || (running ? code_peak_use() : 0) < limit)) {
        *flag = true;
        use_limit = limit;
        last_id_before = running ? code_latest_compile_id() : 0;
    }
    was_on = flag && *flag;
}

static void note_finished(uint32_t compile_id, void *unused) {
    (void)unused;
    uint32_t distance = last_id_with - compile_id;
    if (distance < RECENT_IDS) {
        finished[distance / 8] |= 1 << distance % 8;
    }
}

static void turn_off(void) {
    last_id_with = code_latest_compile_id();
    code_visit_compile_ids(note_finished, NULL);
    is_off_again = true;
    *flag = false;
}

static void *watch(void *unused) {
    for (size_t used; (used = code_peak_use()) < use_limit;) {
        struct timespec pause =
            clock_timespec(MAX((use_limit - used) / MEGABYTE * TIME_FOR_A_MEGABYTE, SHORTEST_SLEEP));
        nanosleep(&pause, NULL);
    }
    turn_off();
    log_message(LOG_DEBUG, "the code cache is filling, so new code has coarse debug records");
    return unused;
}

void fine_records_watch(void) {
    static atomic_bool is_done;
    pthread_t thread;
    if (!use_limit || atomic_exchange(&is_done, true)) {
        return;
    }
    if (thread_start(&thread, "jplumb cache", watch, NULL, &(Error){""})) {
        pthread_detach(thread);
    } else {
        turn_off();
    }
}

static bool was_finished_in_time(uint32_t compile_id) {
    uint32_t distance = last_id_with - compile_id;
    return compile_id <= last_id_with && (distance >= RECENT_IDS || finished[distance / 8] >> distance % 8 & 1);
}

Basis fine_records_basis(uint32_t compile_id) {
    return !was_on || (is_off_again && !was_finished_in_time(compile_id)) ? BASIS_RECORDS_OFF
           : compile_id <= last_id_before                                 ? BASIS_EARLY_CODE
                                                                          : BASIS_NEAR_RECORD;
}

const char *fine_records_describe(void) {
    return !was_on ? "false" : is_off_again ? "ended" : last_id_before ? "late" : "true";
}
