/* The model of a profile, and its loader.
 *
 * A Profile holds what any number of recordings say: a Series of weighted stacks for each source of samples
 * (series.h), tables of whichever other events were asked for (event_table.h), requests (requests.h), the JVM's
 * pauses (pauses.h), heap snapshots (heaps.h), other facts about memory (memory_facts.h), deadlocked threads
 * (deadlocked.h), and a Summary with the ledger. Strings, frames, stacks and threads are interned and named by
 * numbers from 1, and equal samples are added up as they arrive. So memory follows the number of distinct
 * stacks, and not the size of the input. Filters apply on the way in.
 *
 * Call profile_init, then read the inputs (load.h), then call profile_finish.
 * After that the profile does not change; src/analysis/ and src/report/ only read it.
 *
 * load.c takes the chunks in order, and loader.c adds each. It first reads what gives the events their meaning
 * (settings.c, corrections.c), and then passes each event to a function in samples.c or a *_events.c file,
 * which loader.h lists. samples.c goes by the table of kinds, so a new kind needs no code here. constants.c
 * turns the chunk's stacks and threads into the profile's, with the inlined frames that attribution.c decides
 * on. window.c is --from, --to, --latency and --span; matcher.c is -I and -X; folded.c reads collapsed stacks.
 * finish.c then decides what needs all of the input, such as whose code is whose (ownership.h). */
#pragma once

#include "base/table.h"
#include "base/warnings.h"
#include "ledger/cpu_ledger.h"
#include "ledger/kind_ledger.h"
#include "profile/attribution.h"
#include "profile/deadlocked.h"
#include "profile/event_table.h"
#include "profile/free_join.h"
#include "profile/heaps.h"
#include "profile/matcher.h"
#include "profile/memory_facts.h"
#include "profile/pauses.h"
#include "profile/requests.h"
#include "profile/sample_log.h"
#include "profile/series.h"
#include "profile/settings.h"
#include "profile/window.h"

/* For a frame that is not code: an allocated class, a thread, or a note in brackets. */
enum { FRAME_TYPE_LABEL = FRAME_TYPE_COUNT };

/* One distinct frame: a method or function, with its line and how it was run. */
typedef struct {
    uint32_t name, library; /* strings; the library is 0 except in native code */
    uint32_t line;          /* 0 if unknown */
    uint32_t type;          /* a FrameType, or FRAME_TYPE_LABEL */
    Basis doubt;            /* 0, or why the time may belong to some method that was inlined here */
    uint32_t full_name;     /* with --simple, a Java method's name with its package; else 0 */
} Site;

typedef struct {
    uint64_t os_id, identity; /* see thread_identity */
    uint32_t name;
    uint32_t span; /* with Detail.spans, the thread while it is in this one of `span_labels`; else 0 */
} ProfileThread;

/* Strings, any of which can be 0. */
typedef struct {
    uint32_t name, trace_id, span_id;
} SpanLabel;

/* See ownership.h. */
typedef struct {
    Interner packages; /* the application's own, as guessed or as the user has named them */
    bool is_from_main_class, is_from_stacks;
    Buffer owners; /* uint8_t for each string that names a Java method */
    Buffer ranks;  /* uint8_t for each site: how fit it is to be blamed */
} Ownership;

/* What a profile keeps beyond the sums by stack. Each costs memory. */
typedef struct {
    bool threads, lines, times;
    bool log;       /* keep each sample with its own time, up to a limit; see sample_log.h */
    bool slashes;   /* leave packages as the JVM spells them */
    bool all_kinds; /* and not only the one that the options ask for */
    bool idle;      /* keep idle samples, whatever the options say */
    bool spans;     /* keep apart the samples of each span */
    bool pauses;    /* keep the JVM's pauses, which explaining requests does anyway */
    bool leaks;     /* make snapshots from the JDK's old objects and async-profiler's frees, even unasked */
    enum {
        REQUESTS_IGNORED,
        REQUESTS_TIMED,            /* the lengths of traced calls */
        REQUESTS_LISTED,           /* those of spans too */
        REQUESTS_EXPLAINED_IF_ANY, /* as the next, from the first chunk that has a request */
        REQUESTS_EXPLAINED,        /* and the time of every sample that may fall within one */
    } requests;
    const EventQuery *queries; /* of other event types, each type once */
    size_t query_count;
} Detail;

/* What the recordings say about themselves. */
typedef struct {
    Interner event_names;
    Buffer event_counts; /* uint64_t for each name */
    Interner versions, writers, jvms, main_classes;
    bool is_for_ttsp; /* it was recorded to show the threads that are late for safepoints */
    uint64_t most_heap_used, most_resident;
    uint64_t chunks;
    Buffer chunk_ranges; /* TimeRange, of each chunk that has events */

    CpuLedger cpu_ledger;
    KindLedgers kind_ledgers;
    uint64_t interval; /* the longest of the CPU sampler; 0 if there is no ledger */
    uint64_t new_threads;
    Buffer
        thread_ledgers; /* CpuLedger, by thread number; 0 is for the threads that have no line of their own */
    uint64_t samples_dropped, bytes_dropped; /* by the JDK's recorder */
} Summary;

typedef struct {
    const Options *options;
    const Auditor *auditor;               /* none unless it is set before reading */
    const struct PageExtras *page_extras; /* may be NULL; see report/page_extras.h */
    Detail detail;
    Window window;
    Matcher include, exclude;

    Interner strings, sites, threads;
    Interner stacks;       /* arrays of site numbers, leaf first */
    Buffer filter_results; /* uint8_t for each string: what the matchers say */
    Buffer idleness;       /* uint8_t for each stack; see idleness.h */
    Series *series;        /* a list, in the order of the table of kinds */
    Buffer event_tables;   /* EventTable, for each query */
    SampleLog log;
    Requests requests;
    Interner span_labels;
    Pauses pauses;
    Ownership ownership;
    Heaps heaps;
    MemoryFacts memory;
    DeadlockedThreads deadlocked;

    /* Time is divided into slots of 2^slot_shift nanoseconds, which widen as the profile gets longer. */
    unsigned slot_shift;
    uint64_t first_slot, last_slot; /* the first is the greater if no sample has a time */

    Table virtual_threads; /* those that are kept apart: identities, and hashes of patterns of names */
    uint64_t count_scale;  /* what the counts of collapsed stacks are multiplied by; 0 before the first */
    Table open_waits;      /* by a thread's identity, the ticks up to which its wait has been read */
    FreeJoin free_join;
    Buffer datadog_epochs; /* see corrections.c */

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

#define FOR_EACH_SERIES(name, profile)                                                                         \
    for (const Series *(name) = (profile)->series; name; (name) = (name)->next)

/* Never NULL: a series that the profile does not have reads as an empty one, without a kind. */
const Series *profile_series(const Profile *profile, SeriesKey key);

/* NULL unless a query asked for this event type. */
EventTable *profile_event_table(const Profile *profile, Text type);

/* NULL if none of the table's events had this field. */
const EventColumn *profile_event_column(const Profile *profile, const EventTable *table, const char *field);

/* Within the window: the first and last instants that chunks cover, and the time covered, without gaps. */
TimeRange profile_time_range(const Profile *profile);
uint64_t profile_duration(const Profile *profile);

/* For the loader. Each returns a number, or 0 if memory ran out. A stack is also 0 if it is
 * filtered out. */
uint32_t profile_add_string(Profile *profile, Text text);
uint32_t profile_add_site(Profile *profile, Site site);
uint32_t profile_add_label(Profile *profile, Text text);
uint32_t profile_add_stack(Profile *profile, const Buffer *sites);
uint32_t profile_add_thread(Profile *profile, Text name, uint64_t os_id, uint64_t identity);
void profile_add_stacks(Profile *profile, const TextList *stacks, uint32_t *numbers);

/* A service can have a virtual thread for each request. So after the first thousand, they are grouped by their
 * names without the digits, and after a thousand such groups, into one. A group's identity is 0. */
uint32_t profile_add_virtual_thread(Profile *profile, Text name, uint64_t identity);

/* The thread while it is in that span. Without Detail.threads, only the span is kept. */
uint32_t profile_add_thread_in_span(Profile *profile, uint32_t thread, uint32_t span);

/* Whether the samples of late threads are the ones to show. */
static inline bool profile_shows_ttsp(const Profile *profile) {
    const Options *options = profile->options;
    return options->kind ? options->kind == KIND_TTSP
                         : !*options->source && (options->record[KIND_TTSP] || profile->summary.is_for_ttsp);
}

/* Finds or registers a series, which then stays at its address. NULL if memory ran out. */
Series *profile_add_series(Profile *profile, SeriesKey key);

/* The bucket's slot is set from `time`, which is 0 if unknown. */
void profile_add_sample(Profile *profile, Series *series, Bucket bucket, uint64_t time, Weight weight);

/* The two halves of that, for a caller that knows more of the sample. The first is false if it is left out. */
bool profile_add_to_sums(Profile *profile, Series *series, Bucket bucket, uint64_t time, Weight weight);
void profile_add_to_log(Profile *profile, LoggedSample sample);

void profile_add_event_count(Profile *profile, Text type, uint64_t count);

/* NULL if memory ran out. */
CpuLedger *profile_thread_ledger(Profile *profile, uint32_t thread);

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

static inline bool site_is_java(const Site *site) {
    return site->type <= FRAME_TYPE_INLINED || site->type == FRAME_TYPE_C1;
}

/* Thread 0 is an unknown one, with all fields 0. */
static inline ProfileThread profile_thread(const Profile *profile, uint32_t number) {
    return number ? *INTERNED(&profile->threads, ProfileThread, number) : (ProfileThread){0};
}

static inline SpanLabel profile_span_label(const Profile *profile, uint32_t number) {
    return number ? *INTERNED(&profile->span_labels, SpanLabel, number) : (SpanLabel){0};
}

/* Gives "main tid=12". The text is valid until `scratch` changes. */
Text profile_describe_thread(const Profile *profile, uint32_t thread, Buffer *scratch);
