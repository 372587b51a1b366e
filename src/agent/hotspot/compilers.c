/* C2 renumbers its nodes, and forgets their notes, when more than NodeLimitFudgeFactor of them are dead. So we
 * raise that flag. It is also the margin that C2 keeps, four times over, below MaxNodeLimit. That must rise to
 * match, or C2 gives up on methods for good. A compilation reads the limit as it starts and the margin as it
 * goes, so in a running JVM the margin follows only once every compilation that knew the old limit has ended.
 */
#include "agent/hotspot/compilers.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "agent/hotspot/code.h"
#include "agent/hotspot/fine_records.h"
#include "agent/hotspot/flags.h"

enum { RAISED_FUDGE_FACTOR = 30000, RAISED_NODE_LIMIT = 187000 };

typedef enum { NEEDLESS, OFF, LEFT_TO_USER, TOO_LATE, WAITING, ON } WorkaroundState;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for changes to `prevention` */
static _Atomic WorkaroundState prevention;
static _Atomic uint32_t last_affected_id = UINT32_MAX;
static VmFlag fudge_factor, node_limit;

static bool has_renumbering_bug(const char *version) {
    static const struct {
        Address release;
        unsigned long fixed_in;
    } backports[] = {{11, 20}, {17, 8}, {20, 2}};
    const char *update = strstr(version, ".0.");
    for (size_t i = 0; update && i < COUNT_OF(backports); i++) {
        if (vm.version == backports[i].release) {
            return strtoul(update + strlen(".0."), NULL, 10) < backports[i].fixed_in;
        }
    }
    return vm.version < 21;
}

void compilers_init(const char *version, bool running) {
    fine_records_init(running);
    fudge_factor = flag_find("NodeLimitFudgeFactor");
    node_limit = flag_find("MaxNodeLimit");
    bool is_affected = fudge_factor.value && node_limit.value && has_renumbering_bug(version);
    prevention = !is_affected                                       ? NEEDLESS
                 : fudge_factor.is_default && node_limit.is_default ? OFF
                                                                    : LEFT_TO_USER;
    last_affected_id = !is_affected || load_word(fudge_factor.value) >= RAISED_FUDGE_FACTOR ? 0 : UINT32_MAX;
}

/* A compiler thread at work points to an object on its own stack. In other threads that word is past their end,
 * and at worst makes us wait. The list is not locked, so only a walk that finds every thread counts. */
static bool compilers_are_idle(void) {
    uint32_t left = load_u32(vm.threads.count);
    Address thread = load_pointer(vm.threads.list, 0);
    for (; thread && left > 0; thread = load_pointer(thread, vm.threads.next), left--) {
        Address depth = load_word(thread + vm.thread.stack_base) - load_word(thread + vm.threads.compiler_env);
        if (depth > 0 && depth < load_word(thread + vm.threads.stack_size)) {
            return false;
        }
    }
    return !thread && !left;
}

void compilers_prevent_scrambling(bool running) {
    pthread_mutex_lock(&lock);
    if (prevention == OFF && running && !(vm.version == 8 && vm.threads.list)) {
        prevention = TOO_LATE; /* from 9 on, the compilers copy the limit as the JVM starts */
    } else if (prevention == OFF) {
        *(volatile intptr_t *)node_limit.value = RAISED_NODE_LIMIT;
        prevention = running ? WAITING : ON;
        if (!running) {
            *(volatile intptr_t *)fudge_factor.value = RAISED_FUDGE_FACTOR;
            last_affected_id = 0;
        }
    }
    pthread_mutex_unlock(&lock);
    compilers_retry_prevention();
}

bool compilers_retry_prevention(void) {
    pthread_mutex_lock(&lock);
    if (prevention == WAITING && compilers_are_idle()) {
        *(volatile intptr_t *)fudge_factor.value = RAISED_FUDGE_FACTOR;
        last_affected_id = code_latest_compile_id();
        prevention = ON;
    }
    pthread_mutex_unlock(&lock);
    return prevention == WAITING;
}

Basis compilers_basis(uint32_t compile_id, int32_t level) {
    Basis basis = fine_records_basis(compile_id);
    return basis == BASIS_NEAR_RECORD && compile_id <= last_affected_id && level > HIGHEST_C1_LEVEL
               ? BASIS_UNGUARDED
               : basis;
}

const char *compilers_describe_prevention(void) {
    static const char *const words[] = {[NEEDLESS] = "needless", [OFF] = "off",         [LEFT_TO_USER] = "user",
                                        [TOO_LATE] = "too late", [WAITING] = "waiting", [ON] = "on"};
    return prevention == ON && last_affected_id ? "late" : words[prevention];
}
