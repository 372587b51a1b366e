#include "agent/threads/thread_slots.h"

#include "os/clock.h"
#include "os/thread.h"

uint32_t thread_slots_add(ThreadTracker *tracker, pid_t tid, const char *os_name, bool is_starting) {
    uint32_t slot = thread_table_add(tracker->table, tid, os_name, clock_read(clock_of_thread(tid)));
    if (slot != OTHER_THREADS) {
        FOR_EACH_LISTENER(listener, tracker, added) {
            listener->hooks->added(listener->state, slot, is_starting);
        }
    }
    return slot;
}

void thread_slots_remove(ThreadTracker *tracker, uint32_t slot) {
    FOR_EACH_LISTENER(listener, tracker, removed) {
        listener->hooks->removed(listener->state, slot);
    }
    thread_table_mark_dead(tracker->table, slot);
}

void thread_slots_enter_java(ThreadTracker *tracker, const JavaThread *thread) {
    ThreadTable *table = tracker->table;
    pid_t tid = thread_id();
    pthread_mutex_lock(&table->lock);
    uint32_t slot = thread_table_find(table, tid);
    if (slot != OTHER_THREADS && !slot_read_clock(&table->slots[slot])) {
        thread_slots_remove(tracker, slot); /* an earlier thread had this id */
        slot = OTHER_THREADS;
    }
    if (slot == OTHER_THREADS) {
        slot = thread_slots_add(tracker, tid, "", true);
    }
    /* When `main` returns, its thread attaches again under this name, which would then label main's samples. */
    bool was_main = strcmp(thread->name, "DestroyJavaVM") == 0 && table->slots[slot].java_id;
    if (!was_main) {
        thread_table_name(table, slot, thread);
    }
    table->slots[slot].has_left_java = false;
    pthread_mutex_unlock(&table->lock);
}

/* It may only be detaching, so it keeps its slot until the scanner finds it gone. But if it does end, this is
 * the last chance to read its clock. */
void thread_slots_leave_java(ThreadTracker *tracker) {
    ThreadTable *table = tracker->table;
    pthread_mutex_lock(&table->lock);
    uint32_t number = thread_table_find(table, thread_id());
    ThreadSlot *slot = &table->slots[number];
    slot->has_left_java = slot_read_clock(slot);
    slot->left_java_at = slot->cpu;
    overflow_remove(&table->overflow, thread_id());
    if (slot->has_left_java) {
        FOR_EACH_LISTENER(listener, tracker, left_java) {
            listener->hooks->left_java(listener->state, number);
        }
    }
    pthread_mutex_unlock(&table->lock);
}
