/* Finds cycles among the threads that wait for locks with no timeout.
 *
 * A thread in such a wait gives up nothing. So if no wait of a cycle has ended while the owners were read, the
 * cycle is real. */

#include "agent/hotspot/method.h"
#include "agent/sources/lock/lock.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"

/* Most waits are over long before this, and their owners need not be looked up. */
#define YOUNGEST_WAIT (10 * MILLISECOND)

typedef struct {
    uint64_t state; /* of the wait in this place */
    uint16_t next;  /* the place of its lock's holder, plus one */
    uint16_t path;  /* the place from which it was first reached, plus one */
} Node;

static bool copy_if_same(const Node *nodes, int place, WaitCopy *copy) {
    return waits_copy(place, copy) && copy->state == nodes[place].state;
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

static void write_cycle(WaitRecorder *recorder, const Node *nodes, int first) {
    WaitCopy copy, holder;
    uint64_t cycle = UINT64_MAX;
    int place = first;
    do {
        if (!copy_if_same(nodes, place, &copy) || !wait_recorder_read(recorder, &copy) ||
            has_timeout(recorder->scratch)) {
            return;
        }
        cycle = MIN(cycle, copy.wait.java_id);
    } while ((place = nodes[place].next - 1) != first);
    do {
        Event *member = recorder->scratch;
        if (waits_copy(place, &copy) && waits_copy(nodes[place].next - 1, &holder) &&
            wait_recorder_read(recorder, &copy)) {
            member->kind = KIND_LOCK;
            member->type = LOCK_EVENT_DEADLOCK;
            member->time = clock_now();
            member->weight = cycle;
            WaitDetails wait = {member->time - copy.wait.start, .holder_java_id = holder.wait.java_id};
            EVENT_SET_PAYLOAD(member, wait);
            emit_event(recorder->context, member);
        }
    } while ((place = nodes[place].next - 1) != first);
}

/* Returns whether any holder waits too. Many threads can wait for one monitor, whose owner is slow to find. */
static bool link_waits(const ThreadTable *threads, Node *nodes) {
    Table owners = {0};
    bool has_links = false;
    for (int place = 0; place < LOCK_PLACES; place++) {
        WaitCopy copy;
        if (!nodes[place].state || !copy_if_same(nodes, place, &copy)) {
            continue;
        }
        uint64_t known = copy.wait.monitor ? table_get(&owners, copy.wait.monitor) : 0;
        guard_begin();
        uint64_t owner = known ? known - 1 : holder_of(threads, &copy).java_id;
        guard_end();
        if (copy.wait.monitor) {
            table_put(&owners, copy.wait.monitor, owner + 1);
        }
        int next = owner && owner != copy.wait.java_id ? waits_find(SECTION_LOCKS, owner) : NO_PLACE;
        nodes[place].next = next != NO_PLACE && nodes[next].state ? (uint16_t)(next + 1) : 0;
        has_links |= nodes[place].next != 0;
    }
    table_free(&owners);
    return has_links;
}

void deadlocks_find(WaitRecorder *recorder) {
    Node *nodes = NULL;
    uint64_t now = clock_now();
    for (int place = 0; place < LOCK_PLACES; place++) {
        WaitCopy copy;
        if (waits_copy(place, &copy) && copy.wait.start + YOUNGEST_WAIT < now &&
            (nodes || (nodes = memory_allocate(LOCK_PLACES * sizeof *nodes)))) {
            nodes[place].state = copy.state;
        }
    }
    bool has_links = nodes && link_waits(&recorder->context->buffers->threads, nodes);
    for (int start = 0; has_links && start < LOCK_PLACES; start++) {
        int place = start;
        for (; nodes[place].next && !nodes[place].path; place = nodes[place].next - 1) {
            nodes[place].path = (uint16_t)(start + 1);
        }
        if (nodes[place].path == start + 1) {
            write_cycle(recorder, nodes, place);
        }
    }
    memory_free(nodes, LOCK_PLACES * sizeof *nodes);
}
