#include "agent/writer/thread_keys.h"

uint32_t thread_keys_find_slot(ThreadKeys keys, pid_t tid) {
    pthread_mutex_lock(&keys.threads->lock);
    uint32_t number = thread_table_find(keys.threads, tid);
    for (uint32_t each = keys.threads->used; number == OTHER_THREADS && each-- > 0;) {
        const ThreadSlot *slot = &keys.threads->slots[each];
        number = slot->os_id == tid && slot->state != SLOT_FREE ? each : OTHER_THREADS;
    }
    pthread_mutex_unlock(&keys.threads->lock);
    return number;
}

uint64_t thread_key_of_slot(ThreadKeys keys, uint32_t number) {
    ThreadSlot *slot = &keys.threads->slots[number];
    if (slot->renamed || slot->key_generation != keys.pools->generation) {
        pthread_mutex_lock(&keys.threads->lock);
        slot->renamed = false;
        ThreadName thread = slot_thread_name(slot);
        slot->key = pools_thread(keys.pools, &thread);
        slot->key_generation = keys.pools->generation;
        pthread_mutex_unlock(&keys.threads->lock);
    }
    return slot->key;
}

/* A thread that has detached from the JVM and attached again, as `main` does at exit, has a new Java id. It
 * keeps its old name. */
bool thread_keys_name_differs(ThreadKeys keys, uint32_t number, const MountedThread *mounted) {
    const ThreadSlot *slot = &keys.threads->slots[number];
    if (!mounted->id || mounted->id != slot->java_id || !*mounted->name) {
        return mounted->is_virtual && mounted->id && mounted->id != slot->java_id;
    }
    pthread_mutex_lock(&keys.threads->lock);
    Text known = slot_thread_name(slot).java_name;
    bool is_same = mounted->is_cut ? text_starts_with(known, mounted->name) : text_is(known, mounted->name);
    pthread_mutex_unlock(&keys.threads->lock);
    return !is_same;
}

uint64_t thread_key_without_slot(ThreadKeys keys, pid_t tid, const MountedThread *mounted,
                                 const char *os_name) {
    Text name = text_of(mounted->name);
    if (mounted->is_virtual) {
        return pools_virtual_thread(keys.pools, mounted->id, name);
    }
    return pools_thread(keys.pools, name.size ? &(ThreadName){name, name, (uint64_t)tid, .java_id = mounted->id}
                                              : &(ThreadName){text_of(os_name), .os_id = (uint64_t)tid});
}

uint64_t thread_key_at_sample(ThreadKeys keys, uint32_t slot, const MountedThread *mounted) {
    return thread_keys_name_differs(keys, slot, mounted)
               ? thread_key_without_slot(keys, keys.threads->slots[slot].os_id, mounted, "")
               : thread_key_of_slot(keys, slot);
}
