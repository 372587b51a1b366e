/* Rings carry records of varying size from signal handlers, on any number of threads, to one reader.
 *
 * A producer takes a whole ring for the length of one record, with one atomic exchange, and writes in place. If
 * that ring is taken or full it tries the next, so nobody waits. All begin at the first ring, so that the
 * others take no memory until they are needed. A producer that meets another begins further on from then on, so
 * busy ones soon have a ring each.
 *
 * Expect a few thousand records a second, of some hundred bytes, read every few milliseconds. */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/buffer/stripe.h"

typedef struct {
    alignas(64) atomic_bool taken;
    _Atomic uint64_t head; /* head and tail count all the bytes ever written and read; they never wrap */
    uint64_t claimed_at;
    alignas(64) _Atomic uint64_t tail;
    uint8_t *bytes;
} Ring;

enum { MOST_RINGS = 256 };

typedef struct {
    Ring rings[MOST_RINGS];
    size_t count;
    size_t ring_size;
    size_t largest_record;
    _Atomic uint8_t first_choice[STRIPES]; /* a ring's index */
} RingSet;

/* Divides `bytes` into a few rings for each CPU. False if that is too little, or memory ran out. */
bool rings_init(RingSet *set, size_t bytes, size_t largest_record, size_t cpus);
void rings_free(RingSet *set);

typedef struct {
    Ring *ring;   /* NULL if all were taken or full */
    void *record; /* room for the largest one, aligned to 8 */
} Claim;

/* These three are safe in a signal handler. Publishing returns whether the ring is now over half full. */
Claim rings_claim(RingSet *set);
bool rings_publish(const RingSet *set, Claim claim, size_t size);
void rings_cancel(Claim claim);

/* How much of the rings' room holds unread records, from 0 to 100. Any thread may ask. */
unsigned rings_percent_full(const RingSet *set);

/* Consumes each record that was published before the call. Returns their number. */
size_t rings_drain(RingSet *set, void (*consume)(void *reader, const void *record), void *reader);

/* Visits those records, and leaves them. From within `consume`, the record being consumed is among them. */
void rings_peek(RingSet *set, void (*visit)(void *reader, const void *record), void *reader);
