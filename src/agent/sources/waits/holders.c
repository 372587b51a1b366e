#include "agent/sources/waits/holders.h"

#include "agent/hotspot/mounted.h"
#include "base/min_max.h"
#include "base/random.h"
#include "os/clock.h"

#define MOST_SAVED_PAUSE (2 * SECOND)

enum { PAUSE_TO_SEARCH_RATIO = 100 };

static Address owner_object(const WaitCopy *copy) {
    return copy->wait.has_owner_field ? heap_field(waits_lock_object(copy), heap_fields.owner) : 0;
}

uint32_t holder_find_slot(const ThreadTable *threads, MonitorOwner owner) {
    bool is_held = owner.java_thread || owner.java_id || owner.lock_hint;
    for (uint32_t number = OTHER_THREADS + 1; is_held && number < threads->used; number++) {
        const ThreadSlot *slot = &threads->slots[number];
        Address thread = slot->tid && !slot->has_left_java ? slot->java_thread : 0;
        if (thread && monitor_is_held_by(thread, owner)) {
            return number;
        }
    }
    return OTHER_THREADS;
}

/* A monitor has only its owner's id. But if that thread is unmounted, it is waiting, so the table has its
 * object. */
static Address waiting_thread(uint64_t java_id) {
    for (WaitSection section = 0; java_id && section < SECTION_COUNT; section++) {
        int entry = waits_find(section, java_id);
        if (entry != NO_ENTRY) {
            return waits_thread_object(entry);
        }
    }
    return 0;
}

static bool is_unmounted_holder(int entry, Address lock_hint) {
    WaitCopy copy;
    Address thread = waits_copy(entry, &copy) && copy.wait.is_unmounted ? waits_thread_object(entry) : 0;
    return thread && !mounted_java_thread(thread) && monitor_is_held_by_unmounted(thread, lock_hint);
}

/* A search can take a millisecond, so its result is cached, and one that has failed is not repeated soon. All
 * searches together take at most a hundredth of a core, and unused time is saved up to MOST_SAVED_PAUSE. */
static Address find_unmounted_holder(HolderCache *cache, Address monitor, Address lock_hint) {
    HolderSearch *known = &cache->recent[random_below(monitor, REMEMBERED_MONITORS)];
    if (known->monitor == monitor && known->entry < WAIT_ENTRIES &&
        is_unmounted_holder(known->entry, lock_hint)) {
        return waits_thread_object(known->entry);
    }
    uint64_t start = clock_now();
    if (start < cache->next_search || (known->monitor == monitor && start < known->next_search)) {
        return 0;
    }
    *known = (HolderSearch){monitor, .entry = 0};
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    while (known->entry < WAIT_ENTRIES && !is_unmounted_holder(known->entry, lock_hint)) {
        known->entry++;
    }
    uint64_t pause = PAUSE_TO_SEARCH_RATIO * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu);
    cache->next_search = MAX(cache->next_search, start - MIN(start, MOST_SAVED_PAUSE)) + pause;
    known->next_search = known->entry < WAIT_ENTRIES ? 0 : start + pause;
    return known->entry < WAIT_ENTRIES ? waits_thread_object(known->entry) : 0;
}

Holder holder_of(HolderCache *cache, const ThreadTable *threads, const WaitCopy *copy) {
    MonitorOwner owner = monitor_owner(copy->wait.monitor);
    Address object = copy->wait.kind == WAIT_PARK ? owner_object(copy) : waiting_thread(owner.java_id);
    const ThreadSlot *slot = &threads->slots[object ? OTHER_THREADS : holder_find_slot(threads, owner)];
    if (!object && !slot->java_thread && owner.lock_hint && monitors_unmount()) {
        object = find_unmounted_holder(cache, copy->wait.monitor, owner.lock_hint);
    }
    if (object) {
        return (Holder){heap_thread_id(object), mounted_java_thread(object), object};
    }
    MountedThread mounted;
    mounted_read(slot->java_thread, &mounted);
    uint64_t java_id = mounted.is_virtual ? mounted.id : slot->java_id;
    return (Holder){owner.java_id ? owner.java_id : java_id, .java_thread = slot->java_thread};
}

bool holder_is_thread(int entry, Address java_thread) {
    WaitCopy copy;
    return java_thread && waits_copy(entry, &copy) &&
           (copy.wait.kind == WAIT_PARK ? mounted_java_thread(owner_object(&copy)) == java_thread
                                        : monitor_is_held_by(java_thread, monitor_owner(copy.wait.monitor)));
}
