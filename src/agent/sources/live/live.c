#include "agent/sources/live/live.h"

#include "agent/buffer/memory_shares.h"
#include "agent/buffer/producer.h"
#include "agent/buffer/throttle.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/service_thread.h"
#include "agent/sources/live/roots.h"
#include "agent/sources/pauses/collections.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

/* A sweep checks each weak reference. A concurrent collector can clear references after its last pause, so
 * sweeps are periodic as well as after pauses. */
#define SHORTEST_SWEEP_PERIOD (100 * MILLISECOND)
#define LONGEST_SWEEP_PERIOD SECOND

enum {
    MOST_OBJECTS = 16384,
    SENTINELS = 8,
    LOWEST_THRESHOLD = 1024,
    DOUBLINGS_UNTIL_FULL = 16,
    MOST_SWEEPS = 3
};

/* Global, because the references are deleted only after their recording has ended. */
static struct {
    LiveTable table; /* the first run sizes it */
    LiveEntry sentinels[SENTINELS];
    jclass object_class;
    Throttle reservoir;
    atomic_uint epoch, object_count;
    _Atomic uint64_t last_serial;
    _Atomic uint64_t first_serial; /* of this run; UINT64_MAX between runs */
    _Atomic uint64_t threshold;    /* an object that weighs this much is always tracked */
    atomic_uint last_death;        /* the latest epoch with a death, plus one */
    atomic_uint last_sentinel;     /* the last sentinel's epoch, plus one */

    pthread_mutex_t free_lock; /* never held over a call to the JVM */
    uint32_t first_free;       /* the free list's first index, plus one */

    pthread_mutex_t roots_lock;    /* held over a search for roots */
    _Atomic uint64_t roots_budget; /* for the search at the stop; 0 if there is none */

    /* The service thread's. */
    uint64_t swept_at, sentinel_due;
    uint32_t swept_epoch;
} process = {.first_serial = UINT64_MAX,
             .free_lock = PTHREAD_MUTEX_INITIALIZER,
             .roots_lock = PTHREAD_MUTEX_INITIALIZER};

static LiveTable *const table = &process.table;

static bool prepare(void *state, const SourceContext *context, JNIEnv *env, Error *error) {
    jvmtiCapabilities needed = {.can_generate_garbage_collection_events = 1};
    if (!table->entries) {
        size_t affordable =
            share_of(context->options, SHARE_LIVE) / (sizeof(LiveEntry) + SNAPSHOT_BYTES_PER_OBJECT);
        table->capacity = (uint32_t)MIN(affordable, MOST_OBJECTS);
        table->entries = memory_allocate(table->capacity * sizeof(LiveEntry));
    }
    jvm_find_class(env, &process.object_class, "java/lang/Object");
    return ((table->entries && process.object_class) || fail(error, "out of memory")) &&
           ((*jvm_tool())->AddCapabilities(jvm_tool(), &needed) == JVMTI_ERROR_NONE ||
            fail(error, "the JVM does not report its collections")) &&
           (snapshot_init(state, table) || fail(error, NO_MEMORY_FOR_SAMPLING));
}

static bool is_on(void) {
    return process.first_serial != UINT64_MAX;
}

static LiveEntry *take_entry(void) {
    pthread_mutex_lock(&process.free_lock);
    LiveEntry *entry = process.first_free              ? &table->entries[process.first_free - 1]
                       : table->used < table->capacity ? &table->entries[table->used++]
                                                       : NULL;
    process.first_free = entry ? entry->next_free : 0;
    process.object_count += entry != NULL;
    pthread_mutex_unlock(&process.free_lock);
    return entry;
}

static void free_entry(LiveEntry *entry) {
    entry->serial = 0;
    pthread_mutex_lock(&process.free_lock);
    entry->next_free = process.first_free;
    process.first_free = (uint32_t)(entry - table->entries) + 1;
    process.object_count--;
    pthread_mutex_unlock(&process.free_lock);
}

/* Once the table is half full, the service thread is woken to make room. Until it has, the threshold rises
 * steeply with each object. */
static uint64_t threshold_for_new_object(uint64_t weight) {
    uint32_t half = table->capacity / 2, count = process.object_count;
    if (count <= half) {
        return process.threshold;
    }
    service_thread_wake();
    return MAX(process.threshold, MIN(weight, kind_table[KIND_ALLOC].record.usual))
           << (DOUBLINGS_UNTIL_FULL * (count - half) / half);
}

LiveHandle live_track(JNIEnv *env, jobject object, uint64_t weight) {
    if (!is_on()) {
        return (LiveHandle){0};
    }
    weight = throttle_at(&process.reservoir, weight, threshold_for_new_object(weight));
    LiveEntry *entry = weight ? take_entry() : NULL;
    jweak reference = entry ? (*env)->NewWeakGlobalRef(env, object) : NULL;
    producer_count(KIND_LIVE,
                   (KindCounts){.offered = 1, .thinned = weight == 0, .no_memory = reference ? 0 : weight});
    if (!reference) {
        if (entry) {
            (*env)->ExceptionClear(env);
            free_entry(entry);
        }
        return (LiveHandle){0};
    }
    LiveHandle handle = {++process.last_serial, (uint32_t)(entry - table->entries)};
    entry->weight = weight;
    entry->epoch = process.epoch;
    entry->serial = handle.serial;
    entry->reference = reference;
    return handle;
}

static void raise_to(atomic_uint *number, uint32_t least) {
    for (uint32_t seen = *number; seen < least && !atomic_compare_exchange_weak(number, &seen, least);) {
    }
}

/* Takes the reference out of the entry, so that two sweeps can overlap. Returns NULL if the object is dead, or
 * another sweep has taken it. */
static jweak take_if_alive(JNIEnv *env, LiveEntry *entry, bool *has_died) {
    jweak reference = entry->reference ? atomic_exchange(&entry->reference, NULL) : NULL;
    *has_died = reference && (*env)->IsSameObject(env, reference, NULL);
    if (*has_died) {
        raise_to(&process.last_death, entry->epoch + 1);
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
    for (LiveEntry *entry = table->entries; entry < table->entries + table->used; entry++) {
        bool has_died;
        jweak reference = take_if_alive(env, entry, &has_died);
        uint64_t weight = reference && entry->serial >= process.first_serial
                              ? throttle_at(&process.reservoir, entry->weight, process.threshold)
                              : 0;
        if (weight) {
            entry->weight = weight;
            entry->reference = reference;
        } else if (reference) {
            (*env)->DeleteWeakGlobalRef(env, reference);
        }
        if (!weight && (reference || has_died)) {
            free_entry(entry);
        }
    }
}

/* If a sweep finds the first death of an epoch, that collection may have come after some objects were checked.
 * So the epoch counts as collected only after another sweep. */
static void sweep(JNIEnv *env) {
    uint32_t confirmed, sweeps = 0;
    sweep_sentinels(env);
    do {
        confirmed = process.last_death;
        sweep_objects(env);
    } while (process.last_death != confirmed && ++sweeps < MOST_SWEEPS);
    if (is_on() && confirmed > table->collected_epochs) {
        table->heap_used = jvm_heap_usage().used;
    }
    raise_to(&table->collected_epochs, confirmed);
}

/* False if the heap is full. */
static bool allocate_sentinel(JNIEnv *env) {
    LiveEntry *entry = process.sentinels;
    while (entry < process.sentinels + SENTINELS && atomic_exchange(&entry->serial, 1)) {
        entry++;
    }
    if (entry == process.sentinels + SENTINELS) {
        return true; /* no pause has collected them; the oldest will show when one does */
    }
    jobject sentinel = (*env)->AllocObject(env, process.object_class);
    jweak reference = sentinel ? (*env)->NewWeakGlobalRef(env, sentinel) : NULL;
    (*env)->ExceptionClear(env);
    process.last_sentinel = (entry->epoch = process.epoch) + 1;
    entry->serial = reference != NULL;
    entry->reference = reference;
    (*env)->DeleteLocalRef(env, sentinel);
    return reference != NULL;
}

static void on_pause_end(void) {
    process.epoch++;
    service_thread_wake();
}

static void start(void *state, const SourceContext *context, JNIEnv *env) {
    (void)state;
    process.roots_budget = context->options->roots;
    process.threshold = 0;
    process.epoch++; /* pauses were not reported while the source was off */
    process.first_serial = process.last_serial + 1;
    collections_set_listener(on_pause_end);
    allocate_sentinel(env);
}

/* The next sweep deletes the references. */
static void stop(void *state) {
    (void)state;
    if (is_on()) {
        process.first_serial = UINT64_MAX;
        collections_set_listener(NULL);
        root_paths_free(atomic_exchange(&table->root_paths, NULL));
    }
}

static void adjust_threshold(JNIEnv *env) {
    uint32_t most = atomic_exchange(&table->trie_is_filling, false) ? process.object_count / 4 * 3
                                                                    : table->capacity / 8 * 3;
    if (process.object_count < table->capacity / 8 && process.object_count <= most) {
        process.threshold = process.threshold / 2;
    }
    while (process.object_count > MAX(most, table->capacity / 32) &&
           process.threshold < UINT64_MAX >> (DOUBLINGS_UNTIL_FULL + 2)) {
        process.threshold = MAX(2 * process.threshold, LOWEST_THRESHOLD);
        sweep(env);
    }
}

static bool needs_maintenance(void) {
    return is_on() || process.object_count > 0;
}

static uint64_t maintain(JNIEnv *env) {
    uint64_t now = clock_now();
    if (is_on() && process.last_sentinel != process.epoch + 1 && now >= process.sentinel_due) {
        sweep_sentinels(env);
        process.sentinel_due = allocate_sentinel(env) ? 0 : now + 10 * LONGEST_SWEEP_PERIOD;
    }
    uint64_t due = process.swept_at +
                   (process.swept_epoch != process.epoch ? SHORTEST_SWEEP_PERIOD : LONGEST_SWEEP_PERIOD);
    if (now < due && is_on() && process.object_count <= table->capacity / 2) {
        return due;
    }
    process.swept_at = now;
    process.swept_epoch = process.epoch;
    sweep(env);
    adjust_threshold(env);
    return now + LONGEST_SWEEP_PERIOD;
}

/* A timeout and a command can both ask for the stop. One searches, and the other waits for it. */
static void find_roots(JNIEnv *env, Action action, uint64_t asked_budget) {
    enum { LONGEST_WAIT_IN_SECONDS = 70 };
    if (!mutex_lock_by(&process.roots_lock, clock_now() + LONGEST_WAIT_IN_SECONDS * SECOND)) {
        return;
    }
    uint64_t at_stop = action == ACTION_STOP ? atomic_exchange(&process.roots_budget, 0) : 0;
    uint64_t budget = asked_budget ? asked_budget : at_stop;
    Error error;
    RootPaths *paths = budget && is_on() ? roots_find(env, table, budget, &error) : NULL;
    if (paths) {
        root_paths_free(atomic_exchange(&table->root_paths, paths));
    } else if (budget && is_on()) {
        notice("cannot find the roots: %s", error.text);
    }
    pthread_mutex_unlock(&process.roots_lock);
}

/* The sweep lets the snapshot know of the latest collection. */
static void before_request(JNIEnv *env, Action action, const Options *options) {
    if (action == ACTION_STOP || action == ACTION_DUMP) {
        sweep(env);
        find_roots(env, action, options ? options->roots : 0);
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
    .process = {.before_request = before_request, .needs_maintenance = needs_maintenance, .maintain = maintain},
};
REGISTER_SOURCE(live_source)
