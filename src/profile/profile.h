/* Stacks and their weights, from any number of recordings.
 *
 * Everything is interned and named by number, and equal samples are added up as they arrive, so memory follows
 * the number of distinct stacks and not the size of the input. Filters and respellings apply on the way in. */
#pragma once

#include "base/table.h"
#include "base/warnings.h"
#include "ledger/cpu_ledger.h"
#include "ledger/kind_ledger.h"
#include "profile/attribution.h"
#include "profile/deadlocked.h"
#include "profile/heaps.h"
#include "profile/matcher.h"
#include "profile/requests.h"
#include "profile/series.h"
#include "profile/settings.h"
#include "profile/window.h"

/* For a frame that is no code: an allocated class, a thread, or a note in brackets. */
enum { FRAME_TYPE_LABEL = FRAME_TYPE_COUNT };

typedef struct {
    uint32_t name, library; /* strings; the library is 0 except in native code */
    uint32_t line;          /* 0 if unknown */
    uint32_t type;
    Basis doubt; /* 0, or why the time may belong to some method that was inlined here */
} Site;

typedef struct {
    uint64_t os_id, identity;
    uint32_t name;
    uint32_t zero; /* in app_method of padding, which the interner would compare */
} ProfileThread;

/* What to keep apart. Each costs memory. */
typedef struct {
    bool threads, lines, times;
    bool slashes;   /* leave packages as the JVM spells them */
    bool all_kinds; /* and not only the one that the options ask for */
    bool idle;      /* keep idle samples, whatever the options say */
    enum { REQUESTS_IGNORED, REQUESTS_TIMED, REQUESTS_EXPLAINED_IF_ANY, REQUESTS_EXPLAINED } requests;
} Detail;

/* What the recordings say about themselves. */
typedef struct {
    Interner event_names;
    Buffer event_counts; /* uint64_t for each name */
    Interner versions, writers, jvms;
    uint64_t chunks;
    Buffer chunk_ranges; /* TimeRange, of each chunk */
    Buffer pauses;       /* TimeRange, of each of the collector's pauses */

    CpuLedger cpu_ledger;
    KindLedgers kind_ledgers;
    uint64_t interval, new_threads;          /* the former is 0 without a ledger */
    Buffer thread_ledgers;                   /* CpuLedger, by thread number; 0 is for threads without a line */
    uint64_t samples_dropped, bytes_dropped; /* by the JDK's recorder */
} Summary;

typedef struct {
    const Options *options;
    const Auditor *auditor; /* none unless it is set before reading */
    Detail detail;
    Window window;
    Matcher include, exclude;

    Interner strings, sites, threads;
    Interner stacks;       /* arrays of site numbers, leaf first */
    Buffer filter_results; /* uint8_t for each string: what the matchers say */
    Buffer idleness;       /* uint8_t for each stack; see idleness.h */
    Series *series;        /* a list, in the order of the table of kinds */
    Heaps heaps;
    DeadlockedThreads deadlocked;
    Table virtual_threads; /* those that are kept apart: identities, and hashes of patterns of names */
    uint64_t count_scale;  /* what the counts of collapsed stacks are multiplied by; 0 before the first */
    Table open_waits;      /* by a thread's identity, the ticks up to which its wait has been read */
    Requests requests;
    unsigned slot_shift;
    uint64_t first_slot, last_slot;

    Summary summary;
    Warnings warnings;
    bool failed; /* memory ran out */
} Profile;

typedef struct {
    const uint32_t *items;
    size_t count;
} Numbers;

/* The options must outlive the profile. Free it even if this fails. */
bool profile_init(Profile *profile, const Options *options, Detail detail, Error *error);
void profile_free(Profile *profile);

#define FOR_EACH_SERIES(name, profile) for (const Series *name = (profile)->series; name; name = name->next)

/* Never NULL: a series that the profile does not have reads as an empty one, without a kind. */
const Series *profile_series(const Profile *profile, SeriesKey key);

/* The first and last instants covered, and the time covered between them, within the window. */
TimeRange profile_time_range(const Profile *profile);
uint64_t profile_duration(const Profile *profile);

/* For readers. Each returns a number, or 0 if memory ran out; a stack is also 0 if it is filtered out. */
uint32_t profile_add_string(Profile *profile, Text text);
uint32_t profile_add_site(Profile *profile, Site site);
uint32_t profile_add_label(Profile *profile, Text text);
uint32_t profile_add_stack(Profile *profile, const Buffer *sites);
uint32_t profile_add_thread(Profile *profile, Text name, uint64_t os_id, uint64_t identity);

/* Finds or registers a series, which then stays at its address. NULL if memory ran out. */
Series *profile_add_series(Profile *profile, SeriesKey key);
void profile_add_sample(Profile *profile, Series *series, Bucket bucket, uint64_t time, Weight weight);

static inline Numbers numbers_in(const Interner *arrays, uint32_t number) {
    Text bytes = interner_get(arrays, number);
    return (Numbers){(const uint32_t *)(const void *)bytes.data, bytes.size / sizeof(uint32_t)};
}

static inline Text profile_string(const Profile *profile, uint32_t number) {
    return number ? interner_get(&profile->strings, number) : text_of("");
}

static inline const Site *profile_site(const Profile *profile, uint32_t number) {
    return INTERNED(&profile->sites, Site, number);
}

/* The innermost Java method that is not the JDK's, else the innermost frame that is code, else any. */
uint32_t profile_app_method(const Profile *profile, uint32_t stack);

static inline bool site_is_java(const Site *site) {
    return site->type <= FRAME_TYPE_INLINED || site->type == FRAME_TYPE_C1;
}

/* Thread 0 is an unknown one, with all fields 0. */
static inline ProfileThread profile_thread(const Profile *profile, uint32_t number) {
    return number ? *INTERNED(&profile->threads, ProfileThread, number) : (ProfileThread){0};
}

/* A Java method that is neither the JDK's, nor ours, nor the wrapper of a lambda. */
bool site_is_application_code(const Profile *profile, const Site *site);

/* Gives "main tid=12". The text is valid until `scratch` changes. */
Text profile_describe_thread(const Profile *profile, uint32_t thread, Buffer *scratch);
