/* What holds the objects of the allocation sites that matter: those that hold much, or keep growing. */
#pragma once

#include "analysis/leaks.h"

enum { MOST_PATHS_OF_A_SITE = 3 };

typedef struct {
    uint32_t root, references; /* strings; see profile/root_chain.h */
    uint64_t bytes;
} RetainingPath;

typedef struct {
    AllocationSite site;
    uint64_t weight;      /* in the series */
    uint64_t found_bytes; /* of its objects with any path */
    bool is_growing;
    size_t path_count;
    RetainingPath paths[MOST_PATHS_OF_A_SITE]; /* the heaviest first */
} RetainedSite;

typedef struct {
    size_t search_count; /* one for each process that has any; with none, the rest is empty */
    RootSearch search;   /* the sum of the latest of each */
    Buffer sites;        /* RetainedSite, the heaviest first */
} Retainers;

/* Free the sites. Their buffer fails if memory runs out. */
Retainers retainers_find(const Profile *profile, const Series *series, const Leaks *leaks);
