#include "agent/hotspot/debug_non_safepoints.h"

#include "agent/hotspot/code.h"
#include "agent/hotspot/flags.h"
#include "base/log.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

#define LEAST_FREE (16 * MEGABYTE)
#define TIME_FOR_A_MEGABYTE (20 * MILLISECOND) /* the fastest that the compilers can fill the cache */
#define SHORTEST_SLEEP (50 * MILLISECOND)

enum { RECENT_IDS = 65536 };

/* Global, because the flag, and the code that was compiled under it, outlive any recording. */
static struct {
    volatile bool *flag;
    bool was_on;
    uint32_t last_id_before; /* the last compilation before we turned it on */
    size_t use_limit;        /* of the code cache; 0 if that needs no watching */
    atomic_bool is_watched;

    /* A compilation gets its id when it is queued, so one with a lower id can still start after the flag is
     * off. `finished` has a bit for each that was finished by then, by its distance below `last_id_with`. */
    atomic_bool is_off_again; /* stored after the next two, and loaded before them */
    uint32_t last_id_with;
    uint8_t finished[RECENT_IDS / 8];
} setting;

void debug_non_safepoints_init(bool running) {
    VmFlag wanted = flag_find("DebugNonSafepoints"), cache = flag_find("ReservedCodeCacheSize");
    bool use_code_cache = !vm.nmethod.pc_descs.from_pointer && cache.value;
    size_t size = use_code_cache ? load_word(cache.value) : 0,
           limit = MIN(size / 2, size - MIN(size, LEAST_FREE));
    setting.flag = (bool *)wanted.value;
    if (setting.flag && !*setting.flag && wanted.is_default &&
        (!use_code_cache || (running ? code_peak_use() : 0) < limit)) {
        *setting.flag = true;
        setting.use_limit = limit;
        setting.last_id_before = running ? code_latest_compile_id() : 0;
    }
    setting.was_on = setting.flag && *setting.flag;
}

static void note_finished(uint32_t compile_id, void *unused) {
    (void)unused;
    uint32_t distance = setting.last_id_with - compile_id;
    if (distance < RECENT_IDS) {
        setting.finished[distance / 8] |= 1 << distance % 8;
    }
}

static void turn_off(void) {
    setting.last_id_with = code_latest_compile_id();
    code_visit_compile_ids(note_finished, NULL);
    setting.is_off_again = true;
    *setting.flag = false;
}

static void *watch(void *unused) {
    for (size_t used; (used = code_peak_use()) < setting.use_limit;) {
        struct timespec pause =
            clock_timespec(MAX((setting.use_limit - used) / MEGABYTE * TIME_FOR_A_MEGABYTE, SHORTEST_SLEEP));
        nanosleep(&pause, NULL);
    }
    turn_off();
    log_message(LOG_DEBUG, "the code cache is filling, so DebugNonSafepoints is off for new code");
    return unused;
}

void debug_non_safepoints_watch(void) {
    pthread_t thread;
    if (!setting.use_limit || atomic_exchange(&setting.is_watched, true)) {
        return;
    }
    if (thread_start(&thread, "jplumb cache", watch, NULL, &(Error){""})) {
        pthread_detach(thread);
    } else {
        turn_off();
    }
}

static bool was_finished_in_time(uint32_t compile_id) {
    uint32_t distance = setting.last_id_with - compile_id;
    return compile_id <= setting.last_id_with &&
           (distance >= RECENT_IDS || setting.finished[distance / 8] >> distance % 8 & 1);
}

Basis debug_non_safepoints_basis(uint32_t compile_id) {
    return !setting.was_on || (setting.is_off_again && !was_finished_in_time(compile_id)) ? BASIS_RECORDS_OFF
           : compile_id <= setting.last_id_before                                         ? BASIS_EARLY_CODE
                                                                                          : BASIS_NEAR_RECORD;
}

const char *debug_non_safepoints_describe(void) {
    return !setting.was_on          ? "false"
           : setting.is_off_again   ? "ended"
           : setting.last_id_before ? "late"
                                    : "true";
}
