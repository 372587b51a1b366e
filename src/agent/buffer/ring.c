/* The reader's side. In a ring each record follows its size; a size of 0 means "go back to the start". */
#include "agent/buffer/ring.h"

#include "base/memory.h"
#include "base/min_max.h"

bool rings_init(RingSet *set, size_t bytes, size_t largest_record, size_t cpus) {
    enum { AMPLE = 256 * 1024, RINGS_FOR_A_CPU = 2 };
    set->largest_record = round_up(largest_record, sizeof(uint64_t)) + sizeof(uint64_t);
    set->ring_size = MAX(MIN(AMPLE, bytes / (RINGS_FOR_A_CPU * cpus) / 64 * 64), 2 * set->largest_record);
    set->count = MIN(bytes / set->ring_size, MOST_RINGS);
    uint8_t *memory = set->count >= 2 ? memory_allocate(set->count * set->ring_size) : NULL;
    for (size_t i = 0; memory && i < set->count; i++) {
        set->rings[i].bytes = memory + i * set->ring_size;
    }
    return memory != NULL;
}

void rings_free(RingSet *set) {
    memory_free(set->rings[0].bytes, set->count * set->ring_size);
}

static size_t read_all(RingSet *set, bool frees, void (*visit)(void *reader, const void *record),
                       void *reader) {
    size_t count = 0;
    for (Ring *ring = set->rings; ring < set->rings + set->count; ring++) {
        /* Pairs with the store in rings_publish: the records below the head are complete. */
        uint64_t head = atomic_load_explicit(&ring->head, memory_order_acquire);
        for (uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_relaxed); tail < head;) {
            size_t offset = tail % set->ring_size;
            const uint64_t *size = (const uint64_t *)(const void *)(ring->bytes + offset);
            if (*size) {
                visit(reader, size + 1);
                count++;
            }
            tail += *size ? *size : set->ring_size - offset;
            if (frees) {
                /* Pairs with the load in make_room: we are done with the bytes below the tail. */
                atomic_store_explicit(&ring->tail, tail, memory_order_release);
            }
        }
    }
    return count;
}

size_t rings_drain(RingSet *set, void (*consume)(void *reader, const void *record), void *reader) {
    return read_all(set, true, consume, reader);
}

void rings_peek(RingSet *set, void (*visit)(void *reader, const void *record), void *reader) {
    read_all(set, false, visit, reader);
}
