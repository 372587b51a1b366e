#include "agent/buffer/thread_table.h"

#include <stdio.h>

#include "base/memory.h"
#include "os/clock.h"

enum { USUAL_NAME = 48, OVERFLOW_FOR_A_SLOT = 8, TABLE_BYTES_FOR_A_SLOT = 3 * sizeof(TableSlot) };

bool roster_init(Roster *roster, size_t bytes, size_t bytes_beside) {
    pthread_mutex_init(&roster->lock, NULL);
    roster->capacity =
        (uint32_t)(bytes / (sizeof(ThreadSlot) + bytes_beside + TABLE_BYTES_FOR_A_SLOT + USUAL_NAME));
    roster->name_budget = (size_t)roster->capacity * USUAL_NAME;
    roster->overflow.capacity = OVERFLOW_FOR_A_SLOT * roster->capacity;
    roster->used = OTHER_THREADS + 1;
    roster->slots = memory_allocate(roster->capacity * sizeof(ThreadSlot));
    return roster->slots != NULL;
}

static void drop_name(Roster *roster, ThreadSlot *slot) {
    if (slot->java_name) {
        size_t size = strlen(slot->java_name) + 1;
        roster->name_budget += size;
        memory_free(slot->java_name, size);
        slot->java_name = NULL;
    }
}

static void note_new_name(ThreadSlot *slot) {
    slot->renamed = true;
    slot->namings++;
}

void roster_free(Roster *roster) {
    for (uint32_t i = 0; roster->slots && i < roster->used; i++) {
        drop_name(roster, &roster->slots[i]);
    }
    memory_free(roster->slots, roster->capacity * sizeof(ThreadSlot));
    table_free(&roster->by_tid);
    overflow_free(&roster->overflow);
    pthread_mutex_destroy(&roster->lock);
}

uint32_t roster_find(const Roster *roster, pid_t tid) {
    return (uint32_t)table_get(&roster->by_tid, (uint64_t)tid);
}

uint32_t roster_admit(Roster *roster, pid_t tid, const char *os_name, uint64_t cpu) {
    uint32_t number = roster->free ? roster->free : roster->used;
    if (number >= roster->capacity || !table_put(&roster->by_tid, (uint64_t)tid, number)) {
        overflow_add(&roster->overflow, tid, 0);
        return OTHER_THREADS;
    }
    overflow_remove(&roster->overflow, tid);
    ThreadSlot *slot = &roster->slots[number];
    if (roster->free) {
        roster->free = slot->next;
    } else {
        roster->used++;
    }
    roster->admitted++;
    slot->state = SLOT_LIVE;
    slot->tid = slot->os_id = tid;
    slot->cpu = slot->cpu_counted = cpu;
    slot->java_id = 0;
    slot->java_thread = 0;
    slot->wants_clock = slot->has_clock = false;
    slot->has_left_java = false;
    slot->is_asked = false;
    slot->holder_due = 0;
    note_new_name(slot);
    snprintf(slot->os_name, sizeof slot->os_name, "%s", os_name);
    return number;
}

void roster_name(Roster *roster, uint32_t number, const JavaThread *thread) {
    if (number == OTHER_THREADS) {
        overflow_add(&roster->overflow, thread->tid, thread->address);
        return;
    }
    ThreadSlot *slot = &roster->slots[number];
    const char *java_name = thread->name;
    slot->java_thread = thread->address;
    size_t length = strnlen(java_name, LONGEST_JAVA_NAME);
    if (slot->java_name && slot->java_id == thread->id &&
        strncmp(slot->java_name, java_name, LONGEST_JAVA_NAME) == 0) {
        return;
    }
    drop_name(roster, slot);
    slot->java_id = thread->id;
    note_new_name(slot);
    snprintf(slot->os_name, sizeof slot->os_name, "%s", java_name); /* all that is left if memory is short */
    if (length < roster->name_budget && (slot->java_name = memory_allocate(length + 1))) {
        memcpy(slot->java_name, java_name, length);
        roster->name_budget -= length + 1;
    }
}

ThreadName roster_thread_name(const ThreadSlot *slot) {
    Text name = text_of(slot->java_name ? slot->java_name : slot->os_name);
    return (ThreadName){name, slot->java_id ? name : (Text){0}, (uint64_t)slot->os_id,
                        .java_id = slot->java_id};
}

bool roster_read_clock(ThreadSlot *slot) {
    struct timespec time;
    if (slot->state != SLOT_LIVE || clock_gettime(clock_of_thread(slot->os_id), &time) != 0) {
        return false;
    }
    uint64_t cpu = (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
    bool same_thread = cpu >= slot->cpu; /* or its id has been given to a new one */
    slot->cpu = same_thread ? cpu : slot->cpu;
    return same_thread;
}

void roster_name_native(Roster *roster, uint32_t number, const char *os_name) {
    ThreadSlot *slot = &roster->slots[number];
    if (slot->java_id || strcmp(os_name, slot->os_name) != 0) {
        drop_name(roster, slot);
        snprintf(slot->os_name, sizeof slot->os_name, "%s", os_name);
        slot->java_id = 0;
        note_new_name(slot);
    }
    slot->has_left_java = false;
}

void roster_close(Roster *roster) {
    roster->closing_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    for (uint32_t number = 0; number < roster->used; number++) {
        roster_read_clock(&roster->slots[number]);
    }
}

void roster_retire(Roster *roster, uint32_t number) {
    ThreadSlot *slot = &roster->slots[number];
    table_remove(&roster->by_tid, (uint64_t)slot->os_id);
    slot->tid = 0;
    slot->state = SLOT_ENDED;
    slot->next = roster->ended;
    roster->ended = number;
}

void roster_release(Roster *roster, uint32_t number) {
    ThreadSlot *slot = &roster->slots[number];
    drop_name(roster, slot);
    slot->state = SLOT_FREE;
    slot->next = roster->free;
    roster->free = number;
}
