#include "agent/unmounting.h"

#include <sys/param.h>

#include "agent/jvm.h"
#include "agent/locks.h"
#include "agent/parking.h"
#include "base/hash.h"
#include "hotspot/method.h"
#include "os/clock.h"
#include "sampler/observer.h"

enum { DEEPEST_STACK = 512, HOLDERS = 4096 };

static _Atomic uint64_t began, wall_interval;

/* Who held the lock when a wait began, by the wait's start. An entry can be overwritten. */
static struct { _Atomic uint64_t holder, seal; } holders[HOLDERS];

void unmounting_start(uint64_t since, uint64_t interval) {
    began = since;
    wall_interval = interval;
}

jlong JNICALL unmounting_begins(JNIEnv *env, jclass class) {
    (void)class;
    uint64_t holder = 0;
    bool waits_for_lock = locks_are_recorded() && parking_find_lock(env, &holder);
    uint64_t start = clock_now();
    if (waits_for_lock) {
        holders[hash_word(0, start) % HOLDERS].holder = holder;
        holders[hash_word(0, start) % HOLDERS].seal = holder ^ start;
    }
    return (jlong)start;
}

static uint64_t holder_at(uint64_t start) {
    uint64_t holder = holders[hash_word(0, start) % HOLDERS].holder;
    return holders[hash_word(0, start) % HOLDERS].seal == (holder ^ start) ? holder : 0;
}

/* Most frames are still frozen in the heap, where only the JVM can walk them. Here it is safe to ask it: the
 * thread has finished mounting. */
static Stack ask_for_stack(Frame frames[DEEPEST_STACK]) {
    jvmtiEnv *jvmti = jvm_tool();
    jvmtiFrameInfo found[DEEPEST_STACK];
    jthread thread = NULL;
    jint count = 0;
    (*jvmti)->GetCurrentThread(jvmti, &thread);
    if (!thread ||
        (*jvmti)->GetStackTrace(jvmti, thread, 1, DEEPEST_STACK, found, &count) != JVMTI_ERROR_NONE) {
        count = 0;
    }
    guard_begin();
    for (jint i = 0; i < count; i++) {
        Address method = load_pointer((Address)found[i].method, 0);
        frames[i] = (Frame){.method = method,
                            .tag = method_tag(method),
                            .bci = (uint16_t)found[i].location,
                            .kind = FRAME_INTERPRETED};
    }
    guard_end();
    return (Stack){frames, (uint32_t)count, .truncated = count == DEEPEST_STACK};
}

/* As many as a clock of random phase would have taken. */
static uint64_t weigh_wall_samples(uint64_t start, uint64_t length) {
    uint64_t interval = wall_interval;
    uint64_t weight =
        interval ? (hash_word(hash_word(0, start), 0) % interval + length) / interval * interval : 0;
    return weight ? observer_weigh(ACCOUNT_WALL, weight, interval) : 0;
}

void JNICALL unmounting_ends(JNIEnv *env, jclass class, jlong since, jlong threshold, jint serial) {
    (void)class, (void)threshold, (void)serial;
    uint64_t start = (uint64_t)since, now = clock_now(), length = now - MIN(MAX(start, began), now);
    Observation wall = {OBSERVED_UNMOUNTED, .time = now, .weight = weigh_wall_samples(start, length),
                        .length = length};
    jobject lock = locks_are_recorded() ? parking_find_lock(env, &(uint64_t){0}) : NULL;
    Observation wait = {OBSERVED_PARK, .time = now, .weight = lock ? locks_weigh(now - start) : 0,
                        .wait.length = now - start};
    if (!wall.weight && !wait.weight) {
        return;
    }
    Frame frames[DEEPEST_STACK];
    Stack stack = ask_for_stack(frames);
    if (wall.weight) {
        observer_record_frames(&wall, &stack, NULL);
    }
    if (wait.weight) {
        wait.wait.address = address_of_object(lock);
        wait.wait.holder_java_id = holder_at(start);
        locks_record(env, lock, &wait, &stack);
    }
}
