/* Our recordings and Datadog's list the live objects again and again. The latest census of each process is its
 * live heap, and the earlier ones show which sites keep growing. */
#pragma once

#include "profile/profile.h"

enum { GROWTH_PARTS = 4, GROWTH_POINTS = 24 };

/* With fewer sampled objects, a site would have to hold most of them for its growth to show. */
enum { OBJECTS_TO_JUDGE = 32 };

/* A site is a class and the application's method that allocates it. */
typedef struct {
    uint32_t class, app_method; /* strings */
    uint64_t bytes, objects;
    uint64_t gain, period; /* bytes, in so many nanoseconds */
    uint64_t oldest;       /* nanoseconds of age */
    uint64_t course[GROWTH_POINTS];
} GrowingSite;

typedef struct {
    uint64_t census, allocated; /* times */
    Bucket bucket;              /* its stack is 0 if it is filtered out */
    uint64_t bytes;
} LiveObject;

typedef struct {
    SeriesKey series;
    uint64_t time, objects;
    uint64_t heap_used; /* bytes, of all objects; 0 if unknown */
} HeapSnapshot;

/* `process` is any number that tells processes apart. */
void heaps_add(Profile *profile, uint64_t process, LiveObject object);
void heaps_end_snapshot(Profile *profile, uint64_t process, HeapSnapshot census);

/* Fills the live series, and the profile's growths with a GrowingSite for each growing site, fastest first. */
void heaps_finish(Profile *profile);

/* The most censuses that any process has. It takes GROWTH_PARTS to see growth. */
size_t heaps_count_snapshots(const Profile *profile);

/* The sum over the processes' latest censuses. */
HeapSnapshot heaps_latest(const Profile *profile, const Series *series);

void heaps_free(Profile *profile);
