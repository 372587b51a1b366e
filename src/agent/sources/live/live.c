#include "agent/sources/live/live.h"

#include "agent/buffer/memory_shares.h"
#include "agent/buffer/producer.h"
#include "agent/buffer/throttle.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/service_thread.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

/* A concurrent collector can clear references after its last pause, so sweeps also go by the clock. */
#define SHORTEST_REST (100 * MILLISECOND)
#define LONGEST_REST SECOND

enum { MOST_OBJECTS = 16384, SENTINELS = 8, LOWEST_BAR = 1024, DOUBLINGS_UNTIL_FULL = 16, MOST_SWEEPS = 3 };

/* Global, because the references are deleted only after their recording has ended. */
static struct {
    LiveTable table; /* the first run sizes it */
    LiveEntry sentinels[SENTINELS];
    jclass object_class;
    Throttle reservoir;
    atomic_uint epoch, population;
    _Atomic uint64_t serials;
    _Atomic uint64_t first_serial; /* of this run; the largest between runs */
    _Atomic uint64_t bar;          /* what an object must weigh to be sure of its place */
    atomic_uint last_death;        /* the latest epoch with a death, plus one */
    atomic_uint last_sentinel;     /* the last sentinel's epoch, plus one */

    pthread_mutex_t free_lock; /* never held over a call to the JVM */
    uint32_t first_free;       /* plus one */

    /* The service thread's. */
    uint64_t swept_at, sentinel_due;
    uint32_t swept_epoch;
} process = {.first_serial = UINT64_MAX, .free_lock = PTHREAD_MUTEX_INITIALIZER};

static LiveTable *const table = &process.table;

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    jvmtiCapabilities needed = {.can_generate_garbage_collection_events = 1};
    if (!table->places) {
        size_t affordable =
            share_of(context->options, SHARE_LIVE) / (sizeof(LiveEntry) + SNAPSHOT_BYTES_FOR_AN_OBJECT);
        table->capacity = (uint32_t)MIN(affordable, MOST_OBJECTS);
        table->places = memory_allocate(table->capacity * sizeof(LiveEntry));
    }
    jvm_find_class(env, &process.object_class, "java/lang/Object");
    return ((table->places && process.object_class) || fail(error, "out of memory")) &&
           ((*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE ||
            fail(error, "'live' does not work here: the JVM does not report its collections")) &&
           (snapshot_init(state, table) || fail(error, NO_MEMORY_FOR_SAMPLING));
}

static bool is_on(void) {
    return process.first_serial != UINT64_MAX;
}

static LiveEntry *take_place(void) {
    pthread_mutex_lock(&process.free_lock);
    LiveEntry *place = process.first_free                 ? &table->places[process.first_free - 1]
                       : table->touched < table->capacity ? &table->places[table->touched++]
                                                          : NULL;
    process.first_free = place ? place->next_free : 0;
    process.population += place != NULL;
    pthread_mutex_unlock(&process.free_lock);
    return place;
}

static void free_place(LiveEntry *place) {
    place->serial = 0;
    pthread_mutex_lock(&process.free_lock);
    place->next_free = process.first_free;
    process.first_free = (uint32_t)(place - table->places) + 1;
    process.population--;
    pthread_mutex_unlock(&process.free_lock);
}

/* The service thread makes room from half full. If it is slow to come, the bar rises steeply meanwhile. */
static uint64_t bar_for_newcomer(uint64_t weight) {
    uint32_t half = table->capacity / 2, count = process.population;
    if (count <= half) {
        return process.bar;
    }
    service_thread_wake();
    return MAX(process.bar, MIN(weight, kind_table[KIND_ALLOC].record.usual))
           << (DOUBLINGS_UNTIL_FULL * (count - half) / half);
}

LiveHandle live_track(JNIEnv *env, jobject object, uint64_t weight) {
    if (!is_on()) {
        return (LiveHandle){0};
    }
    weight = throttle_at(&process.reservoir, weight, bar_for_newcomer(weight));
    LiveEntry *place = weight ? take_place() : NULL;
    jweak reference = place ? (*env)->NewWeakGlobalRef(env, object) : NULL;
    producer_count(KIND_LIVE,
                   (KindCounts){.offered = 1, .thinned = weight == 0, .no_memory = reference ? 0 : weight});
    if (!reference) {
        if (place) {
            (*env)->ExceptionClear(env);
            free_place(place);
        }
        return (LiveHandle){0};
    }
    LiveHandle handle = {++process.serials, (uint32_t)(place - table->places)};
    place->weight = weight;
    place->epoch = process.epoch;
    place->serial = handle.serial;
    place->reference = reference;
    return handle;
}

static void raise_to(atomic_uint *number, uint32_t least) {
    for (uint32_t seen = *number; seen < least && !atomic_compare_exchange_weak(number, &seen, least);) {
    }
}

/* Takes the reference, so that two sweeps can overlap. Returns it unless the object is dead or has been taken.
 */
static jweak take_if_alive(JNIEnv *env, LiveEntry *place, bool *has_died) {
    jweak reference = place->reference ? atomic_exchange(&place->reference, NULL) : NULL;
    *has_died = reference && (*env)->IsSameObject(env, reference, NULL);
    if (*has_died) {
        raise_to(&process.last_death, place->epoch + 1);
        (*env)->DeleteWeakGlobalRef(env, reference);
    }
    return *has_died ? NULL : reference;
}

static void sweep_sentinels(JNIEnv *env) {
    for (LiveEntry *sentinel = process.sentinels; sentinel < process.sentinels + SENTINELS; sentinel++) {
        bool has_died;
        jweak reference = take_if_alive(env, sentinel, &has_died);
        if (reference) {
            sentinel->reference = reference;
        } else if (has_died) {
            sentinel->serial = 0;
        }
    }
}

static void sweep_objects(JNIEnv *env) {
    for (LiveEntry *place = table->places; place < table->places + table->touched; place++) {
        bool has_died;
        jweak reference = take_if_alive(env, place, &has_died);
        uint64_t weight = reference && place->serial >= process.first_serial
                              ? throttle_at(&process.reservoir, place->weight, process.bar)
                              : 0;
        if (weight) {
            place->weight = weight;
            place->reference = reference;
        } else if (reference) {
            (*env)->DeleteWeakGlobalRef(env, reference);
        }
        if (!weight && (reference || has_died)) {
            free_place(place);
        }
    }
}

/* A collection that comes to light during a sweep may have missed the objects that were checked before it. So
 * it counts only after another. */
static void sweep(JNIEnv *env) {
    uint32_t sure, sweeps = 0;
    sweep_sentinels(env);
    do {
        sure = process.last_death;
        sweep_objects(env);
    } while (process.last_death != sure && ++sweeps < MOST_SWEEPS);
    if (is_on() && sure > table->collected) {
        table->heap_used = jvm_heap_used();
    }
    raise_to(&table->collected, sure);
}

/* False if the heap is full. */
static bool plant_sentinel(JNIEnv *env) {
    LiveEntry *place = process.sentinels;
    while (place < process.sentinels + SENTINELS && atomic_exchange(&place->serial, 1)) {
        place++;
    }
    if (place == process.sentinels + SENTINELS) {
        return true; /* the pauses are not collecting them; the oldest will tell when one does */
    }
    jobject sentinel = (*env)->AllocObject(env, process.object_class);
    jweak reference = sentinel ? (*env)->NewWeakGlobalRef(env, sentinel) : NULL;
    (*env)->ExceptionClear(env);
    process.last_sentinel = (place->epoch = process.epoch) + 1;
    place->serial = reference != NULL;
    place->reference = reference;
    (*env)->DeleteLocalRef(env, sentinel);
    return reference != NULL;
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state, (void)context;
    process.bar = 0;
    process.epoch++; /* for the pauses that were not reported meanwhile */
    process.first_serial = process.serials + 1;
    jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, true);
    plant_sentinel(env);
}

/* The next sweep deletes the references. */
static void stop(void *state) {
    (void)state;
    if (is_on()) {
        process.first_serial = UINT64_MAX;
        jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, false);
    }
}

static void adjust_bar(JNIEnv *env) {
    uint32_t most =
        atomic_exchange(&table->crowded, false) ? process.population / 4 * 3 : table->capacity / 8 * 3;
    if (process.population < table->capacity / 8 && process.population <= most) {
        process.bar = process.bar / 2;
    }
    while (process.population > MAX(most, table->capacity / 32) &&
           process.bar < UINT64_MAX >> (DOUBLINGS_UNTIL_FULL + 2)) {
        process.bar = MAX(2 * process.bar, LOWEST_BAR);
        sweep(env);
    }
}

static bool needs_maintenance(void) {
    return is_on() || process.population > 0;
}

static uint64_t maintain(JNIEnv *env) {
    uint64_t now = clock_now();
    if (is_on() && process.last_sentinel != process.epoch + 1 && now >= process.sentinel_due) {
        sweep_sentinels(env);
        process.sentinel_due = plant_sentinel(env) ? 0 : now + 10 * LONGEST_REST;
    }
    uint64_t due = process.swept_at + (process.swept_epoch != process.epoch ? SHORTEST_REST : LONGEST_REST);
    if (now < due && is_on() && process.population <= table->capacity / 2) {
        return due;
    }
    process.swept_at = now;
    process.swept_epoch = process.epoch;
    sweep(env);
    adjust_bar(env);
    return now + LONGEST_REST;
}

static void JNICALL on_pause_end(jvmtiEnv *jvmti) {
    (void)jvmti;
    process.epoch++;
    service_thread_wake();
}

static void set_callbacks(jvmtiEventCallbacks *callbacks) {
    callbacks->GarbageCollectionFinish = on_pause_end;
}

/* So that the snapshot knows of the latest collection. */
static void before_request(JNIEnv *env, Action action) {
    if (action == ACTION_STOP || action == ACTION_DUMP) {
        sweep(env);
    }
}

const Source live_source = {
    .kind = KIND_LIVE,
    .state_size = sizeof(LiveSnapshot),
    .replaces = {"jdk.OldObjectSample"},
    .prepare = prepare,
    .start = start,
    .stop = stop,
    .release = snapshot_free,
    .emitter = {.uses_stack_trie = true, .open = snapshot_open, .flush = snapshot_take},
    .process = {.set_callbacks = set_callbacks,
                .before_request = before_request,
                .needs_maintenance = needs_maintenance,
                .maintain = maintain},
};
REGISTER_SOURCE(live_source)
