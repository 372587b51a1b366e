#include "agent/sources/live/live.h"

#include "agent/buffer/memory_shares.h"
#include "agent/buffer/producer.h"
#include "agent/buffer/throttle.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/service_thread.h"
#include "agent/sources/live/snapshot.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

/* A concurrent collector can clear references after its last pause, so sweeps also go by the clock. */
#define SHORTEST_REST (100 * MILLISECOND)
#define LONGEST_REST SECOND

enum { MOST_OBJECTS = 16384, SENTINELS = 8, LOWEST_BAR = 1024, DOUBLINGS_UNTIL_FULL = 16, MOST_SWEEPS = 3 };

static LiveTable table;
static LiveEntry sentinels[SENTINELS];
static jclass object_class;
static Throttle reservoir;
static atomic_uint epoch, population;
static _Atomic uint64_t serials;
static _Atomic uint64_t first_serial = UINT64_MAX; /* of this run; the largest between runs */
static _Atomic uint64_t bar;                       /* what an object must weigh to be sure of its place */
static atomic_uint evident;                        /* the latest epoch with a death, plus one */
static atomic_uint decoyed;                        /* the last decoy's epoch, plus one */

/* Never held over a call to the JVM. */
static pthread_mutex_t free_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t first_free; /* plus one */

LiveTable *live_prepare(JNIEnv *env, const Options *options, Error *error) {
    jvmtiCapabilities needed = {.can_generate_garbage_collection_events = 1};
    if (!table.places) {
        size_t affordable = share_of(options, SHARE_LIVE) / (sizeof(LiveEntry) + SNAPSHOT_BYTES_FOR_AN_OBJECT);
        table.capacity = (uint32_t)MIN(affordable, MOST_OBJECTS);
        table.places = memory_allocate(table.capacity * sizeof(LiveEntry));
    }
    jvm_find_class(env, &object_class, "java/lang/Object");
    bool ready = ((table.places && object_class) || fail(error, "out of memory")) &&
                 ((*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE ||
                  fail(error, "'live' does not work here: the JVM does not report its collections"));
    return ready ? &table : NULL;
}

static bool is_on(void) {
    return first_serial != UINT64_MAX;
}

static LiveEntry *take_place(void) {
    pthread_mutex_lock(&free_lock);
    LiveEntry *place = first_free                       ? &table.places[first_free - 1]
                       : table.touched < table.capacity ? &table.places[table.touched++]
                                                        : NULL;
    first_free = place ? place->next_free : 0;
    population += place != NULL;
    pthread_mutex_unlock(&free_lock);
    return place;
}

static void free_place(LiveEntry *place) {
    place->serial = 0;
    pthread_mutex_lock(&free_lock);
    place->next_free = first_free;
    first_free = (uint32_t)(place - table.places) + 1;
    population--;
    pthread_mutex_unlock(&free_lock);
}

/* The housekeeper makes room from half full. If it is slow to come, the bar rises steeply meanwhile. */
static uint64_t bar_for_newcomer(uint64_t weight) {
    uint32_t half = table.capacity / 2, count = population;
    if (count <= half) {
        return bar;
    }
    service_thread_wake();
    return MAX(bar, MIN(weight, kind_table[KIND_ALLOC].record.usual))
           << (DOUBLINGS_UNTIL_FULL * (count - half) / half);
}

Ticket live_follow(JNIEnv *env, jobject object, uint64_t weight) {
    if (!is_on()) {
        return (Ticket){0};
    }
    weight = throttle_at(&reservoir, weight, bar_for_newcomer(weight));
    LiveEntry *place = weight ? take_place() : NULL;
    jweak reference = place ? (*env)->NewWeakGlobalRef(env, object) : NULL;
    producer_count_object(weight == 0, reference ? 0 : weight);
    if (!reference) {
        if (place) {
            (*env)->ExceptionClear(env);
            free_place(place);
        }
        return (Ticket){0};
    }
    Ticket ticket = {++serials, (uint32_t)(place - table.places)};
    place->weight = weight;
    place->epoch = epoch;
    place->serial = ticket.serial;
    place->reference = reference;
    return ticket;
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
        raise_to(&evident, place->epoch + 1);
        (*env)->DeleteWeakGlobalRef(env, reference);
    }
    return *has_died ? NULL : reference;
}

static void sweep_decoys(JNIEnv *env) {
    for (LiveEntry *sentinel = sentinels; sentinel < sentinels + SENTINELS; sentinel++) {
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
    for (LiveEntry *place = table.places; place < table.places + table.touched; place++) {
        bool has_died;
        jweak reference = take_if_alive(env, place, &has_died);
        uint64_t weight =
            reference && place->serial >= first_serial ? throttle_at(&reservoir, place->weight, bar) : 0;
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
void live_sweep(JNIEnv *env) {
    uint32_t sure, sweeps = 0;
    sweep_decoys(env);
    do {
        sure = evident;
        sweep_objects(env);
    } while (evident != sure && ++sweeps < MOST_SWEEPS);
    if (is_on() && sure > table.collected) {
        table.heap_used = jvm_heap_used();
    }
    raise_to(&table.collected, sure);
}

/* False if the heap is full. */
static bool plant_decoy(JNIEnv *env) {
    LiveEntry *place = sentinels;
    while (place < sentinels + SENTINELS && atomic_exchange(&place->serial, 1)) {
        place++;
    }
    if (place == sentinels + SENTINELS) {
        return true; /* the pauses are not collecting them; the oldest will tell when one does */
    }
    jobject sentinel = (*env)->AllocObject(env, object_class);
    jweak reference = sentinel ? (*env)->NewWeakGlobalRef(env, sentinel) : NULL;
    (*env)->ExceptionClear(env);
    decoyed = (place->epoch = epoch) + 1;
    place->serial = reference != NULL;
    place->reference = reference;
    (*env)->DeleteLocalRef(env, sentinel);
    return reference != NULL;
}

void live_start(JNIEnv *env) {
    if (!is_on()) {
        bar = 0;
        epoch++; /* for the pauses that were not reported meanwhile */
        first_serial = serials + 1;
        jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, true);
        plant_decoy(env);
    }
}

void live_stop(void) {
    if (is_on()) {
        first_serial = UINT64_MAX;
        jvm_set_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, false);
    }
}

static void adjust_bar(JNIEnv *env) {
    uint32_t most = atomic_exchange(&table.crowded, false) ? population / 4 * 3 : table.capacity / 8 * 3;
    if (population < table.capacity / 8 && population <= most) {
        bar = bar / 2;
    }
    while (population > MAX(most, table.capacity / 32) && bar < UINT64_MAX >> (DOUBLINGS_UNTIL_FULL + 2)) {
        bar = MAX(2 * bar, LOWEST_BAR);
        live_sweep(env);
    }
}

bool live_needs_tending(void) {
    return is_on() || population > 0;
}

uint64_t live_tend(JNIEnv *env) {
    static uint64_t swept, next_decoy;
    static uint32_t swept_epoch;
    uint64_t now = clock_now();
    if (is_on() && decoyed != epoch + 1 && now >= next_decoy) {
        sweep_decoys(env);
        next_decoy = plant_decoy(env) ? 0 : now + 10 * LONGEST_REST;
    }
    uint64_t due = swept + (swept_epoch != epoch ? SHORTEST_REST : LONGEST_REST);
    if (now < due && is_on() && population <= table.capacity / 2) {
        return due;
    }
    swept = now;
    swept_epoch = epoch;
    live_sweep(env);
    adjust_bar(env);
    return now + LONGEST_REST;
}

void JNICALL live_on_pause_end(jvmtiEnv *jvmti) {
    (void)jvmti;
    epoch++;
    service_thread_wake();
}
