/* The producers' side of ring.h, which runs in signal handlers. */

#include "agent/buffer/ring.h"
#include "base/min_max.h"

static uint64_t *size_at(const RingSet *set, const Ring *ring, uint64_t position) {
    return (uint64_t *)(void *)(ring->bytes + position % set->ring_size);
}

static bool make_room(const RingSet *set, Ring *ring) {
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire); /* pairs with rings_drain */
    size_t to_end = set->ring_size - head % set->ring_size;
    ring->claimed_at = head + (to_end < set->largest_record ? to_end : 0);
    if (ring->claimed_at + set->largest_record - tail > set->ring_size) {
        return false;
    }
    *size_at(set, ring, head) = 0;
    return true;
}

Claim rings_claim(RingSet *set) {
    _Atomic uint8_t *choice = &set->first_choice[own_stripe()];
    size_t index = atomic_load_explicit(choice, memory_order_relaxed);
    bool has_met_another = false;
    for (size_t left = set->count; left > 0; left--, index = index + 1 < set->count ? index + 1 : 0) {
        Ring *ring = &set->rings[index];
        /* Acquiring pairs with the release by the last producer, here or in rings_publish. */
        if (atomic_load_explicit(&ring->taken, memory_order_relaxed) ||
            atomic_exchange_explicit(&ring->taken, true, memory_order_acquire)) {
            has_met_another = true;
            continue;
        }
        if (make_room(set, ring)) {
            if (has_met_another) {
                atomic_store_explicit(choice, (uint8_t)index, memory_order_relaxed);
            }
            return (Claim){ring, size_at(set, ring, ring->claimed_at) + 1};
        }
        atomic_store_explicit(&ring->taken, false, memory_order_release);
    }
    return (Claim){0};
}

bool rings_publish(const RingSet *set, Claim claim, size_t size) {
    Ring *ring = claim.ring;
    size = round_up(size, sizeof(uint64_t)) + sizeof(uint64_t);
    *size_at(set, ring, ring->claimed_at) = size;
    uint64_t head = ring->claimed_at + size;
    atomic_store_explicit(&ring->head, head, memory_order_release);   /* pairs with rings_drain */
    atomic_store_explicit(&ring->taken, false, memory_order_release); /* pairs with rings_claim */
    return 2 * (head - atomic_load_explicit(&ring->tail, memory_order_relaxed)) > set->ring_size;
}

void rings_cancel(Claim claim) {
    atomic_store_explicit(&claim.ring->taken, false, memory_order_release); /* pairs with rings_claim */
}

unsigned rings_percent_full(const RingSet *set) {
    uint64_t used = 0, room = set->count * (set->ring_size - set->largest_record);
    for (const Ring *ring = set->rings; ring < set->rings + set->count; ring++) {
        /* The tail is read first, so that the head is not behind it. */
        uint64_t tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
        used += atomic_load_explicit(&ring->head, memory_order_relaxed) - tail;
    }
    return used < room ? (unsigned)(100 * used / room) : 100;
}
