/* The workaround for JDK-8201516. C2 renumbers its nodes when more than NodeLimitFudgeFactor of them are dead,
 * and then loses track of their debug information (Node_Notes). So we raise that flag.
 *
 * C2 also keeps four times that flag as a margin below MaxNodeLimit, which must rise to match, or C2 gives up
 * on methods for good. A compilation reads the limit once as it starts, but the fudge factor all along. So in a
 * running JVM the fudge factor is raised only once every compilation that read the old limit has ended. */
#include "agent/hotspot/compilers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "agent/hotspot/code.h"
#include "agent/hotspot/debug_non_safepoints.h"
#include "agent/hotspot/flags.h"
#include "agent/hotspot/version.h"

enum { RAISED_FUDGE_FACTOR = 30000, RAISED_NODE_LIMIT = 187000 };

typedef enum { NEEDLESS, OFF, LEFT_TO_USER, TOO_LATE, WAITING, ON } WorkaroundState;

/* Global, because the flags stay changed for the life of the JVM. */
static struct {
    pthread_mutex_t lock; /* for changes to `state` */
    _Atomic WorkaroundState state;
    _Atomic uint32_t last_affected_id; /* later compilations are free of the bug */
    VmFlag fudge_factor, node_limit;
} workaround = {.lock = PTHREAD_MUTEX_INITIALIZER, .last_affected_id = UINT32_MAX};

void compilers_init(const char *version, bool running) {
    debug_non_safepoints_init(running);
    workaround.fudge_factor = flag_find("NodeLimitFudgeFactor");
    workaround.node_limit = flag_find("MaxNodeLimit");
    bool is_affected = workaround.fudge_factor.value && workaround.node_limit.value &&
                       version_has_renumbering_bug(&vm, version);
    workaround.state = !is_affected                                                             ? NEEDLESS
                       : workaround.fudge_factor.is_default && workaround.node_limit.is_default ? OFF
                                                                                                : LEFT_TO_USER;
    workaround.last_affected_id =
        !is_affected || load_word(workaround.fudge_factor.value) >= RAISED_FUDGE_FACTOR ? 0 : UINT32_MAX;
}

/* While a CompilerThread compiles, its _env points into its own stack. In other kinds of thread that word is
 * past the object's end, and at worst makes us wait. The list of threads is not locked, so only a pass that
 * finds every thread counts. */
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
    pthread_mutex_lock(&workaround.lock);
    if (workaround.state == OFF && running && (vm.quirks.compilers_copy_node_limit || !vm.threads.list)) {
        workaround.state = TOO_LATE;
    } else if (workaround.state == OFF) {
        *(volatile intptr_t *)workaround.node_limit.value = RAISED_NODE_LIMIT;
        workaround.state = running ? WAITING : ON;
        if (!running) {
            *(volatile intptr_t *)workaround.fudge_factor.value = RAISED_FUDGE_FACTOR;
            workaround.last_affected_id = 0;
        }
    }
    pthread_mutex_unlock(&workaround.lock);
    compilers_retry_prevention();
}

bool compilers_retry_prevention(void) {
    pthread_mutex_lock(&workaround.lock);
    if (workaround.state == WAITING && compilers_are_idle()) {
        *(volatile intptr_t *)workaround.fudge_factor.value = RAISED_FUDGE_FACTOR;
        workaround.last_affected_id = code_latest_compile_id();
        workaround.state = ON;
    }
    pthread_mutex_unlock(&workaround.lock);
    return workaround.state == WAITING;
}

Basis compilers_basis(uint32_t compile_id, int32_t level) {
    Basis basis = debug_non_safepoints_basis(compile_id);
    return basis == BASIS_NEAR_RECORD && compile_id <= workaround.last_affected_id && level > HIGHEST_C1_LEVEL
               ? BASIS_UNGUARDED
               : basis;
}

const char *compilers_describe_prevention(void) {
    static const char *const words[] = {[NEEDLESS] = "needless", [OFF] = "off",         [LEFT_TO_USER] = "user",
                                        [TOO_LATE] = "too late", [WAITING] = "waiting", [ON] = "on"};
    return workaround.state == ON && workaround.last_affected_id ? "late" : words[workaround.state];
}
