/* Which threads held the locks that others waited for, and where they were meanwhile. */
#pragma once

#include "analysis/app_methods.h"

/* The waiting that one holder caused. */
typedef struct {
    uint32_t thread; /* 0 if unknown */
    uint64_t total;
    const MethodTotal *methods; /* the holder's own, heaviest first */
    size_t method_count;
} WaitSummary;

typedef struct {
    Buffer summaries; /* WaitSummary, heaviest first. It fails if memory runs out */
    Buffer methods;   /* what those point into */
    uint64_t total;
} LockHolders;

LockHolders holders_find(const Profile *profile);
void holders_free(LockHolders *holders);
