/* What a chunk's settings say about the meaning of its samples. */
#pragma once

#include "base/hash.h"
#include "jfr/row.h"
#include "profile/series.h"

typedef struct {
    const char *writer;
    uint64_t intervals[KIND_COUNT][MOST_SERIES_OF_A_KIND]; /* see settings_interval */
    JdkLimits limits[KIND_COUNT][MOST_SERIES_OF_A_KIND];
    /* Older async-profilers wrote wall-clock samples as jdk.ExecutionSample: all, or those with a thread state.
     */
    bool all_are_wall, stated_are_wall;
    char counted[128]; /* what jdk.ExecutionSample counts, if that is not time; else empty */
    uint64_t every;    /* how many of those make a sample; 0 if unknown */
    uint64_t process;  /* tells JVMs apart */
    bool is_for_ttsp;
    bool samples_native_memory; /* and does not record every block */
    bool began_with_jvm;        /* the JDK's recorder began with the JVM, and this is its first chunk */
} Settings;

/* A chunk without settings keeps those of the chunk before. */
void settings_read(Settings *settings, const Chunk *chunk);

/* The nanoseconds between the samples of a series; 0 if unknown. */
static inline uint64_t settings_interval(const Settings *settings, SeriesKey series) {
    return settings->intervals[series.kind][series.rank];
}

/* A number for a thread that stays the same when the thread is renamed, and after it has ended. */
static inline uint64_t thread_identity(const Settings *settings, const Row *thread) {
    uint64_t java_id = row_named(thread, "javaThreadId");
    return hash_word(hash_word(settings->process, java_id), java_id ? 0 : row_named(thread, "osThreadId"));
}
