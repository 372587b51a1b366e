/* What a chunk's settings say about the meaning of its samples. */
#pragma once

#include "jfr/chunk.h"
#include "profile/series.h"

typedef struct {
    const char *writer;
    uint64_t intervals[SERIES_COUNT]; /* nanoseconds; 0 if unknown */
    /* Older async-profilers wrote wall-clock samples as jdk.ExecutionSample: all, or those with a thread state.
     */
    bool all_are_wall, stated_are_wall;
} Settings;

/* A chunk without any leaves them as they were. */
void settings_read(Settings *settings, const Chunk *chunk);
