/* Snapshots of the live heap, or of the native blocks that are still held. Our recordings and Datadog's list
 * the sampled live objects again and again; in our files such a snapshot is called a census. For each process
 * this keeps the objects of the latest snapshot, and from all of them the totals by allocation site, in which
 * analysis/leaks.h looks for growth. */
#pragma once

#include "base/table.h"
#include "profile/series.h"

/* An allocation site: a class or a function such as malloc, the application's method that allocates it, and the
 * call in which it does. These are strings. Whose code is whose is known only at the end, so until then a site
 * is its stack. */
typedef struct {
    uint32_t stack;
    uint32_t class, method, callee;
} AllocationSite;

typedef struct {
    uint64_t snapshot, allocated; /* times */
    uint64_t bytes;
    uint32_t stack, thread; /* the stack is 0 if it is filtered out */
    uint32_t count;         /* of the sampled objects or native blocks that it sums up */
} LiveObject;

typedef struct {
    SeriesKey series;
    uint64_t time, objects;
    uint64_t heap_used; /* bytes, of all objects, sampled or not; 0 if unknown */
} HeapSnapshot;

/* What one site held in one snapshot. */
typedef struct {
    AllocationSite site;
    uint64_t snapshot; /* its time */
    uint64_t bytes, objects;
    uint64_t oldest; /* nanoseconds of age */
} SiteUsage;

typedef struct {
    uint64_t process;
    Buffer pending; /* LiveObject, of a snapshot whose end has not been read */
    HeapSnapshot latest;
    Buffer latest_objects; /* LiveObject */
    Buffer times;          /* uint64_t, of each complete snapshot */
    Table known_times;
    Buffer usages; /* SiteUsage, of each complete snapshot */
} ProcessHeap;

/* A zeroed Heaps is empty. */
typedef struct {
    Buffer processes; /* ProcessHeap */
    Table positions;  /* by process, counted from 1 */
} Heaps;

/* Finds or adds a process, which is any number that tells processes apart. NULL if memory ran out. */
ProcessHeap *heaps_of(Heaps *heaps, uint64_t process);

/* A snapshot's objects come first, and then its end. One that lacks objects is dropped, and so is one that was
 * read before, as from an overlapping dump. These two return false if memory ran out. */
bool heap_add_object(ProcessHeap *heap, LiveObject object);
bool heap_end_snapshot(ProcessHeap *heap, HeapSnapshot snapshot);

/* Call once the usages' sites are named. It sorts each process's times, and its usages by site and then by
 * time, and adds up those of one site in one snapshot. */
void heaps_sort(Heaps *heaps);

/* The sum over the processes' latest snapshots of a series. Its time is 0 if there is none. */
HeapSnapshot heaps_latest(const Heaps *heaps, SeriesKey series);

void heaps_free(Heaps *heaps);

static inline size_t heaps_count(const Heaps *heaps) {
    return BUFFER_COUNT(&heaps->processes, ProcessHeap);
}

static inline ProcessHeap *heaps_at(const Heaps *heaps, size_t index) {
    return BUFFER_ITEMS(&heaps->processes, ProcessHeap) + index;
}

static inline uint64_t allocation_site_key(AllocationSite site) {
    return (uint64_t)site.class << 32 | site.method;
}
