#include "agent/buffer/thread_table.h"

#include <stdio.h>

#include "base/memory.h"
#include "os/clock.h"

enum { USUAL_NAME = 48, OVERFLOW_FOR_A_SLOT = 8, TABLE_BYTES_FOR_A_SLOT = 3 * sizeof(TableSlot) };

bool thread_table_init(ThreadTable *threads, size_t bytes, size_t extra_bytes_per_slot) {
    pthread_mutex_init(&threads->lock, NULL);
    threads->capacity =
        (uint32_t)(bytes / (sizeof(ThreadSlot) + extra_bytes_per_slot + TABLE_BYTES_FOR_A_SLOT + USUAL_NAME));
    threads->name_budget = (size_t)threads->capacity * USUAL_NAME;
    threads->overflow.capacity = OVERFLOW_FOR_A_SLOT * threads->capacity;
    threads->used = OTHER_THREADS + 1;
    threads->slots = memory_allocate(threads->capacity * sizeof(ThreadSlot));
    return threads->slots != NULL;
}

static void drop_name(ThreadTable *threads, ThreadSlot *slot) {
    if (slot->java_name) {
        size_t size = strlen(slot->java_name) + 1;
        threads->name_budget += size;
        memory_free(slot->java_name, size);
        slot->java_name = NULL;
    }
}

static void note_new_name(ThreadSlot *slot) {
    slot->renamed = true;
    slot->name_version++;
}

void thread_table_free(ThreadTable *threads) {
    for (uint32_t i = 0; threads->slots && i < threads->used; i++) {
        drop_name(threads, &threads->slots[i]);
    }
    memory_free(threads->slots, threads->capacity * sizeof(ThreadSlot));
    table_free(&threads->by_tid);
    overflow_free(&threads->overflow);
    pthread_mutex_destroy(&threads->lock);
}

uint32_t thread_table_find(const ThreadTable *threads, pid_t tid) {
    return (uint32_t)table_get(&threads->by_tid, (uint64_t)tid);
}

uint32_t thread_table_add(ThreadTable *threads, pid_t tid, const char *os_name, uint64_t cpu) {
    uint32_t number = threads->free ? threads->free : threads->used;
    if (number >= threads->capacity || !table_put(&threads->by_tid, (uint64_t)tid, number)) {
        overflow_add(&threads->overflow, tid, 0);
        return OTHER_THREADS;
    }
    overflow_remove(&threads->overflow, tid);
    ThreadSlot *slot = &threads->slots[number];
    if (threads->free) {
        threads->free = slot->next;
    } else {
        threads->used++;
    }
    threads->added++;
    slot->state = SLOT_LIVE;
    slot->added_at = clock_now();
    slot->tid = slot->os_id = tid;
    slot->cpu = slot->cpu_counted = cpu;
    slot->java_id = 0;
    slot->java_thread = 0;
    slot->wants_clock = slot->has_clock = false;
    slot->has_left_java = false;
    slot->is_asked = false;
    slot->clock_lost_at = slot->left_java_at = slot->last_scan = 0;
    note_new_name(slot);
    snprintf(slot->os_name, sizeof slot->os_name, "%s", os_name);
    return number;
}

void thread_table_name(ThreadTable *threads, uint32_t number, const JavaThread *thread) {
    if (number == OTHER_THREADS) {
        overflow_add(&threads->overflow, thread->tid, thread->address);
        return;
    }
    ThreadSlot *slot = &threads->slots[number];
    const char *java_name = thread->name;
    slot->java_thread = thread->address;
    size_t length = strnlen(java_name, LONGEST_JAVA_NAME);
    if (slot->java_name && slot->java_id == thread->id &&
        strncmp(slot->java_name, java_name, LONGEST_JAVA_NAME) == 0) {
        return;
    }
    drop_name(threads, slot);
    slot->java_id = thread->id;
    note_new_name(slot);
    snprintf(slot->os_name, sizeof slot->os_name, "%s", java_name); /* the fallback if memory is short */
    if (length < threads->name_budget && (slot->java_name = memory_allocate(length + 1))) {
        memcpy(slot->java_name, java_name, length);
        threads->name_budget -= length + 1;
    }
}

ThreadName slot_thread_name(const ThreadSlot *slot) {
    Text name = text_of(slot->java_name ? slot->java_name : slot->os_name);
    return (ThreadName){name, slot->java_id ? name : (Text){0}, (uint64_t)slot->os_id,
                        .java_id = slot->java_id};
}

bool slot_read_clock(ThreadSlot *slot) {
    struct timespec time;
    if (slot->state != SLOT_LIVE || clock_gettime(clock_of_thread(slot->os_id), &time) != 0) {
        return false;
    }
    uint64_t cpu = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    bool same_thread = cpu >= slot->cpu; /* else a new thread has reused the id */
    slot->cpu = same_thread ? cpu : slot->cpu;
    return same_thread;
}

void thread_table_name_native(ThreadTable *threads, uint32_t number, const char *os_name) {
    ThreadSlot *slot = &threads->slots[number];
    if (slot->java_id || strcmp(os_name, slot->os_name) != 0) {
        drop_name(threads, slot);
        snprintf(slot->os_name, sizeof slot->os_name, "%s", os_name);
        slot->java_id = 0;
        note_new_name(slot);
    }
    slot->has_left_java = false;
}

void thread_table_close(ThreadTable *threads) {
    threads->closing_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    for (uint32_t number = 0; number < threads->used; number++) {
        slot_read_clock(&threads->slots[number]);
    }
}

void thread_table_mark_dead(ThreadTable *threads, uint32_t number) {
    ThreadSlot *slot = &threads->slots[number];
    table_remove(&threads->by_tid, (uint64_t)slot->os_id);
    slot->tid = 0;
    slot->state = SLOT_ENDED;
    slot->next = threads->ended;
    threads->ended = number;
}

void thread_table_free_slot(ThreadTable *threads, uint32_t number) {
    ThreadSlot *slot = &threads->slots[number];
    drop_name(threads, slot);
    slot->state = SLOT_FREE;
    slot->next = threads->free;
    threads->free = number;
}
