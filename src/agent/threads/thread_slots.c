#include "agent/threads/thread_slots.h"

#include "base/min_max.h"
#include "os/clock.h"
#include "os/thread.h"

static uint32_t add(ThreadTracker *tracker, pid_t tid, const char *os_name, uint64_t cpu, bool is_starting) {
    uint32_t slot = thread_table_add(tracker->table, tid, os_name, cpu);
    if (slot != OTHER_THREADS) {
        FOR_EACH_LISTENER(listener, tracker, added) {
            listener->hooks->added(listener->state, slot, is_starting);
        }
    }
    return slot;
}

uint32_t thread_slots_add(ThreadTracker *tracker, pid_t tid, const char *os_name) {
    return add(tracker, tid, os_name, clock_read(clock_of_thread(tid)), false);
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
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pthread_mutex_lock(&table->lock);
    uint32_t slot = thread_table_find(table, tid);
    if (slot != OTHER_THREADS && !slot_read_clock(&table->slots[slot])) {
        thread_slots_remove(tracker, slot); /* an earlier thread had this id */
        slot = OTHER_THREADS;
    }
    bool is_new = slot == OTHER_THREADS;
    if (is_new) {
        slot = add(tracker, tid, "", cpu, true);
    }
    /* When `main` returns, its thread attaches again under this name, which would then label main's samples. */
    bool was_main = strcmp(thread->name, "DestroyJavaVM") == 0 && table->slots[slot].java_id;
    if (!was_main) {
        thread_table_name(table, slot, thread);
    }
    table->slots[slot].has_left_java = false;
    perf_descriptors_unlock_and_close(&tracker->descriptors, &table->lock);
    if (is_new && slot != OTHER_THREADS) {
        FOR_EACH_LISTENER(listener, tracker, starting) {
            listener->hooks->starting(listener->state, slot);
        }
    }
}

/* It may only be detaching, so it keeps its slot until the scanner finds it gone. But if it does end, this is
 * the last chance to read its clock. */
void thread_slots_leave_java(ThreadTracker *tracker) {
    ThreadTable *table = tracker->table;
    pid_t tid = thread_id();
    uint64_t cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    pthread_mutex_lock(&table->lock);
    uint32_t number = thread_table_find(table, tid);
    overflow_remove(&table->overflow, tid);
    if (number != OTHER_THREADS) {
        ThreadSlot *slot = &table->slots[number];
        slot->left_java_at = slot->cpu = MAX(slot->cpu, cpu); /* the writer may have just read it too */
        slot->has_left_java = true;
        FOR_EACH_LISTENER(listener, tracker, left_java) {
            listener->hooks->left_java(listener->state, number);
        }
    }
    pthread_mutex_unlock(&table->lock);
}
