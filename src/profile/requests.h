/* Requests are spans and traced calls. A sample belongs to one if it was taken on a thread while that was
 * within it, so no event needs a field for that. */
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

typedef enum { ACTIVITY_RUNNING, ACTIVITY_WAITING, ACTIVITY_LOCK, ACTIVITY_QUEUED, ACTIVITY_UNSEEN } Activity;

/* A wait is known from its start to its end. The others are `count` samples, at even steps. */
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

/* Of an event of any of those types: all of its time, and its own thread's. */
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

/* Those on other threads than its first. */
RequestPartRange requests_visits_of(const Requests *requests, const Request *request);

/* Those of the same source and thread that end no earlier. */
TimedSampleRange timed_samples_from(const Requests *requests, TimedSample sought);

static inline uint64_t request_length(const Request *request) {
    return request->end - request->first.range.start;
}
