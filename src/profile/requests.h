/* Requests are spans and traced calls. A sample belongs to a request if its thread was inside that request at
 * the time, so samples need no field for it. A span can be handed to other threads; each such stay is a visit.
 */
#pragma once

#include "jfr/row.h"
#include "options/options.h"
#include "profile/time_range.h"

/* The time that one thread spent within a request. */
typedef struct {
    uint64_t id; /* the request's; 0 if it has no other parts */
    uint64_t thread;
    TimeRange range;
    bool is_task; /* it began as an executor took it from its queue */
} RequestPart;

typedef struct {
    RequestPart first;
    uint64_t end;
    uint32_t name, thread, trace_id, labels; /* numbers in the profile; the last two can be 0 */
    bool is_call;
    uint32_t queries;
    uint64_t process;
} Request;

/* The last is for calls that no thread waits for, each at the moment when it was made. */
typedef enum { SOURCE_CPU, SOURCE_WALL, SOURCE_WAITS, SOURCE_CALLS } TimedSource;
typedef enum { TIMED_RUNNABLE, TIMED_ASLEEP, TIMED_AT_LOCK, TIMED_AT_SOCKET, TIMED_AT_FILE } TimedState;

/* A sample whose exact time is kept: one wait, from its start to its end, or `count` samples at even steps,
 * each of which stands for `each` nanoseconds. */
typedef struct {
    uint64_t thread;
    TimeRange range;
    uint64_t count, each;
    uint32_t stack;
    TimedSource source;
    TimedState state;
    uint32_t thread_number; /* in the profile */
    uint64_t process;
} TimedSample;

typedef struct {
    Buffer all;           /* Request; when finished, by name and length */
    Buffer visits;        /* RequestPart; by id and start */
    Buffer timed_samples; /* by source, thread and end */
    Buffer calls;         /* TracedCall; by thread and start */
    Table threads;        /* from a hash of a source and a thread to their timed samples: `first << 32 | end` */
    Buffer milestones; /* uint64_t: the end of every few timed samples, for a search that stays in the cache */
    uint64_t cut_at;   /* if not 0, there was no room for the requests and samples from this time on */
    size_t call_count; /* among `all` */
    bool has_wall;
    TimeRange cpu_range; /* from the first CPU sample to the last; zero if there is none */
} Requests;

typedef struct {
    RequestPart part;
    const Request *request;
} TracedCall;

typedef struct {
    const Type *call, *span, *tagged_span, *visit;
} RequestTypes;

RequestTypes request_types_of(const Chunk *chunk);

static inline bool is_request_type(RequestTypes types, const Type *type) {
    return type == types.call || type == types.span || type == types.tagged_span;
}

/* For an event of any of those types: the request's whole time, and the part spent on the event's own thread.
 */
TimeRange request_time_of(const Row *event);
RequestPart request_part_of(const Row *event, uint64_t thread);

/* By thread, and then by start. */
int request_part_order(const RequestPart *a, const RequestPart *b);

/* The value of a line "KEY=VALUE" among a span's labels; empty if there is none. */
Text request_label(Text labels, const char *key);

/* Whether it passes --latency and --span. */
bool request_is_chosen(const Options *options, const Row *event);

/* For each timed sample, whether it is kept or not. */
void requests_note_sampling(Requests *requests, const TimedSample *sample);

/* Sorts them. False if memory ran out while they were gathered. Only those that are to be explained get
 * `calls`. */
bool requests_finish(Requests *requests, bool is_explained);
void requests_free(Requests *requests);

/* Includes `calls`, though only requests_finish makes them. */
size_t requests_bytes(const Requests *requests);

typedef struct {
    const RequestPart *next, *end;
} RequestPartRange;

typedef struct {
    const TimedSample *next, *end;
} TimedSampleRange;

/* A request's visits. */
RequestPartRange requests_visits_of(const Requests *requests, const Request *request);

typedef struct {
    const TracedCall *next, *end;
} TracedCallRange;

/* The traced calls that began on a part's thread within its range. */
TracedCallRange requests_calls_within(const Requests *requests, RequestPart part);

/* A kind can be added to a running recording, so this can differ between requests. */
bool requests_had_cpu_samples(const Requests *requests, const Request *request);

/* The samples of the same source and thread as `sought` that end no earlier than it does. */
TimedSampleRange timed_samples_from(const Requests *requests, TimedSample sought);

static inline uint64_t request_length(const Request *request) {
    return request->end - request->first.range.start;
}
