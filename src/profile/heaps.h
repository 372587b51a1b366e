/* Our recordings list the live objects again and again. The latest census of each process is its live heap, and
 * the earlier ones show which sites keep growing. */
#pragma once

#include "profile/profile.h"

enum { GROWTH_PARTS = 4, GROWTH_POINTS = 24 };

/* A site is a class and the application's method that allocates it. */
typedef struct {
    uint32_t class, place; /* strings */
    uint64_t bytes, objects;
    uint64_t gain, period; /* bytes, in so many nanoseconds */
    uint64_t oldest;       /* nanoseconds of age */
    uint64_t course[GROWTH_POINTS];
} Growth;

typedef struct {
    uint64_t census, allocated; /* times */
    Cell cell;                  /* its stack is 0 if it is filtered out */
    uint64_t bytes;
} Survivor;

/* `process` is any number that tells processes apart. */
void heaps_add(Profile *profile, uint64_t process, Survivor survivor);
void heaps_end_census(Profile *profile, uint64_t process, uint64_t time, uint64_t objects);

/* Fills the live series, and the profile's growths with a Growth for each growing site, fastest first. */
void heaps_finish(Profile *profile);

/* The most censuses that any process has. It takes GROWTH_PARTS to see growth. */
size_t heaps_count_censuses(const Profile *profile);

void heaps_free(Profile *profile);
