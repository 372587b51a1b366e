#include "agent/sources/waits/open_waits.h"

#include "agent/buffer/producer.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/jvm.h"
#include "agent/sources/waits/wait_events.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

/* A wait's weight is at most this many times its length, or a few very short ones would dominate the count. */
enum { MOST_REPEATS = 32 };

/* Global, because a wait can outlast a recording, and JVMTI's callbacks and the probes get no state. */
static struct {
    jobjectArray objects; /* see waits_init */
    jclass object_class;
    _Atomic uint64_t wall_interval, lock_interval;
} process;

bool open_waits_prepare(JNIEnv *env, Error *error) {
    if (!process.objects && jvm_find_class(env, &process.object_class, "java/lang/Object")) {
        jobjectArray array = (*env)->NewObjectArray(env, 2 * WAIT_ENTRIES, process.object_class, NULL);
        (*env)->ExceptionClear(env);
        process.objects = array ? (*env)->NewGlobalRef(env, array) : NULL;
        (*env)->DeleteLocalRef(env, array);
    }
    return (process.objects || fail(error, "the Java heap is full")) &&
           (waits_init((Address)process.objects) || fail(error, "out of memory; raise 'memlimit'"));
}

void open_waits_start(uint64_t wall, uint64_t lock) {
    if (!waits_since.wall && !waits_since.lock) {
        waits_clear();
    }
    if (wall && !waits_since.wall) {
        process.wall_interval = wall;
        waits_since.wall = clock_now();
    }
    if (lock && !waits_since.lock) {
        process.lock_interval = lock;
        waits_since.lock = clock_now();
    }
}

static void set_objects(JNIEnv *env, int entry, jthread thread, jobject lock, bool has_lock) {
    (*env)->SetObjectArrayElement(env, process.objects, 2 * entry, thread);
    if (has_lock) {
        (*env)->SetObjectArrayElement(env, process.objects, 2 * entry + 1, lock);
    }
}

void open_waits_stop(JNIEnv *env) {
    bool was_on = atomic_exchange(&waits_since.wall, 0) | atomic_exchange(&waits_since.lock, 0);
    waits_clear();
    for (int entry = 0; was_on && env && process.objects && entry < WAIT_ENTRIES; entry++) {
        set_objects(env, entry, NULL, NULL, true);
    }
}

void open_waits_begin(JNIEnv *env, jthread thread, jobject lock, const OpenWait *wait) {
    int entry = waits_claim(wait);
    if (entry != NO_ENTRY) {
        set_objects(env, entry, thread, lock, wait->kind == WAIT_PARK);
        waits_publish(entry);
        if (wait->kind != WAIT_IDLE && waits_flag_new_lock_wait()) {
            producer_wake_writer();
        }
    }
}

/* Removes the wait from the table. Returns whether it was there, and if so fills in `wait` from its entry. */
static bool close_wait(JNIEnv *env, WaitSection section, OpenWait *wait, uint64_t *from) {
    int entry = waits_claim_ended(section, wait->java_id, wait->start, wait, from);
    if (entry != NO_ENTRY) {
        if (!(*env)->ExceptionCheck(env)) { /* Thread.stop can have thrown one */
            set_objects(env, entry, NULL, NULL, wait->kind == WAIT_PARK);
        }
        waits_release(entry);
    }
    return entry != NO_ENTRY;
}

static uint64_t length_since(uint64_t from, uint64_t since, uint64_t now) {
    return since ? now - MIN(MAX(from, since), now) : 0;
}

static void record_lock(JNIEnv *env, const EndedWait *ended, const OpenWait *wait, uint64_t length,
                        uint64_t now) {
    uint64_t interval = process.lock_interval;
    uint64_t weight = length ? producer_weigh(KIND_LOCK, length, MIN(interval, MOST_REPEATS * length)) : 0;
    if (!weight || (*env)->ExceptionCheck(env)) {
        return;
    }
    WaitDetails details = {length,
                           wait->monitor ? wait->monitor : address_of_object(ended->lock),
                           ended->timeout,
                           ended->is_absolute,
                           .holder_tid = wait->holder_tid,
                           wait->holder_java_id};
    Event event = {KIND_LOCK, ended->wait.kind == WAIT_MONITOR ? WAIT_EVENT_MONITOR : WAIT_EVENT_PARK,
                   .time = now, .weight = weight};
    EVENT_SET_PAYLOAD(&event, details);
    ClassName name = class_name_of_object(env, ended->lock);
    producer_record(&event, ended->probes, name.text);
    class_name_free(name);
}

static void record_wall(const EndedWait *ended, uint64_t length, uint64_t now) {
    uint64_t interval = process.wall_interval, weight = length ? random_round(now, length, interval) : 0;
    weight = weight ? producer_weigh(KIND_WALL, weight, interval) : 0;
    if (weight) {
        Event event = {KIND_WALL, WAIT_EVENT_UNMOUNTED, .time = now, .weight = weight};
        EVENT_SET_PAYLOAD(&event, (WaitDetails){.length = length});
        producer_record(&event, ended->probes, (Text){0});
    }
}

/* An unmounted thread is in both sections if 'lock' was added to the recording while it waited. */
void open_waits_end(JNIEnv *env, const EndedWait *ended) {
    uint64_t now = clock_now(), lock_from, idle_from;
    OpenWait wait = ended->wait;
    bool counted_with_locks =
        close_wait(env, SECTION_LOCKS, &wait, &lock_from) ? wait.is_unmounted : ended->lock != NULL;
    if (ended->lock) {
        record_lock(env, ended, &wait, length_since(lock_from, waits_since.lock, now), now);
    }
    if (ended->wait.is_unmounted) {
        wait = ended->wait;
        bool was_idle = close_wait(env, SECTION_IDLE, &wait, &idle_from) || !counted_with_locks;
        record_wall(ended, length_since(was_idle ? idle_from : lock_from, waits_since.wall, now), now);
    }
}
