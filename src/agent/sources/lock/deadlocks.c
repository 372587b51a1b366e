/* Finds cycles among the threads that wait for locks with no timeout.
 *
 * A thread in such a wait releases no lock. So if no wait of a cycle has ended while the owners were read, the
 * cycle is a deadlock. */

#include "agent/hotspot/method.h"
#include "agent/sources/lock/lock.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

/* Most waits are over long before this, and their owners need not be looked up. */
#define LEAST_WAIT_AGE (10 * MILLISECOND)

/* A node of the wait-for graph. There is one for each entry of the wait table's section for locks. */
typedef struct {
    uint64_t state;        /* WaitCopy.state of the entry's wait; 0 for none */
    uint16_t next;         /* the entry of its lock's holder, plus one */
    uint16_t reached_from; /* the entry whose search first reached it, plus one */
} WaitNode;

static bool copy_if_same(const WaitNode *nodes, int entry, WaitCopy *copy) {
    return waits_copy(entry, copy) && copy->state == nodes[entry].state;
}

static bool has_timeout(const Event *wait) {
    enum { DEEPEST_PARK = 6 };
    bool found = false;
    guard_begin();
    for (uint32_t i = 0; i < MIN(wait->frame_count, DEEPEST_PARK); i++) {
        found |= wait->frames[i].kind < FRAME_STUB && method_has_name(wait->frames[i].method, "parkNanos");
    }
    guard_end();
    return found;
}

static void write_cycle(WaitRecorder *recorder, const WaitNode *nodes, int first) {
    WaitCopy copy, holder;
    uint64_t cycle = UINT64_MAX;
    int entry = first;
    do {
        if (!copy_if_same(nodes, entry, &copy) || !wait_recorder_read(recorder, &copy) ||
            has_timeout(recorder->scratch)) {
            return;
        }
        cycle = MIN(cycle, copy.wait.java_id);
    } while ((entry = nodes[entry].next - 1) != first);
    do {
        Event *member = recorder->scratch;
        if (waits_copy(entry, &copy) && waits_copy(nodes[entry].next - 1, &holder) &&
            wait_recorder_read(recorder, &copy)) {
            member->kind = KIND_LOCK;
            member->type = LOCK_EVENT_DEADLOCK;
            member->time = clock_now();
            member->weight = cycle;
            WaitDetails wait = {member->time - copy.wait.start, .holder_java_id = holder.wait.java_id};
            EVENT_SET_PAYLOAD(member, wait);
            emit_event(recorder->context, member);
        }
    } while ((entry = nodes[entry].next - 1) != first);
}

/* Links each wait to that of its lock's holder, and returns whether there is any link. Owners are cached, as
 * many threads can wait for one monitor, and its owner is slow to find. */
static bool link_waits(WaitRecorder *recorder, WaitNode *nodes) {
    const ThreadTable *threads = &recorder->context->buffers->threads;
    Table owners = {0};
    bool has_links = false;
    for (int entry = 0; entry < LOCK_ENTRIES; entry++) {
        WaitCopy copy;
        if (!nodes[entry].state || !copy_if_same(nodes, entry, &copy)) {
            continue;
        }
        uint64_t known = copy.wait.monitor ? table_get(&owners, copy.wait.monitor) : 0;
        guard_begin();
        uint64_t owner = known ? known - 1 : holder_of(&recorder->holders, threads, &copy).java_id;
        guard_end();
        if (copy.wait.monitor) {
            table_put(&owners, copy.wait.monitor, owner + 1);
        }
        int next = owner && owner != copy.wait.java_id ? waits_find(SECTION_LOCKS, owner) : NO_ENTRY;
        nodes[entry].next = next != NO_ENTRY && nodes[next].state ? (uint16_t)(next + 1) : 0;
        has_links |= nodes[entry].next != 0;
    }
    table_free(&owners);
    return has_links;
}

void deadlocks_find(WaitRecorder *recorder) {
    WaitNode *nodes = NULL;
    uint64_t now = clock_now();
    FOR_EACH_WAIT(copy, 0, LOCK_ENTRIES) {
        if (copy.wait.start + LEAST_WAIT_AGE < now &&
            (nodes || (nodes = memory_allocate(LOCK_ENTRIES * sizeof *nodes)))) {
            nodes[copy.entry].state = copy.state;
        }
    }
    bool has_links = nodes && link_waits(recorder, nodes);
    for (int start = 0; has_links && start < LOCK_ENTRIES; start++) {
        int entry = start;
        for (; nodes[entry].next && !nodes[entry].reached_from; entry = nodes[entry].next - 1) {
            nodes[entry].reached_from = (uint16_t)(start + 1);
        }
        if (nodes[entry].reached_from == start + 1) {
            write_cycle(recorder, nodes, entry);
        }
    }
    memory_free(nodes, LOCK_ENTRIES * sizeof *nodes);
}
