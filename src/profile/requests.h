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
} RequestPart;

typedef struct {
    RequestPart first;
    uint64_t end;
    uint32_t name, thread, trace_id, labels; /* numbers in the profile; the last two can be 0 */
    bool is_call;
} Request;

/* What a request was doing. It is queued between two threads, and unseen where no sample explains its time. */
typedef enum { ACTIVITY_RUNNING, ACTIVITY_WAITING, ACTIVITY_LOCK, ACTIVITY_QUEUED, ACTIVITY_UNSEEN } Activity;

/* A sample whose exact time is kept: one wait, from its start to its end, or `count` samples at even steps,
 * each of which stands for `each` nanoseconds. */
typedef struct {
    uint64_t thread;
    TimeRange range;
    uint64_t count, each;
    uint32_t stack;
    enum { SOURCE_CPU, SOURCE_WALL, SOURCE_WAITS } source;
    Activity activity;
} TimedSample;

typedef struct {
    Buffer all;           /* Request; when finished, by name and length */
    Buffer visits;        /* RequestPart; by id and start */
    Buffer timed_samples; /* by source, thread and end */
    bool has_wall;
} Requests;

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

/* Whether it passes --latency and --span. */
bool request_is_chosen(const Options *options, const Row *event);

/* Sorts them. False if memory ran out while they were gathered. */
bool requests_finish(Requests *requests);

typedef struct {
    const RequestPart *next, *end;
} RequestPartRange;

typedef struct {
    const TimedSample *next, *end;
} TimedSampleRange;

/* A request's visits. */
RequestPartRange requests_visits_of(const Requests *requests, const Request *request);

/* The samples of the same source and thread as `sought` that end no earlier than it does. */
TimedSampleRange timed_samples_from(const Requests *requests, TimedSample sought);

static inline uint64_t request_length(const Request *request) {
    return request->end - request->first.range.start;
}
