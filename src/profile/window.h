/* Which part of the time to keep: --from, --to and --latency.
 * They depend on the input as a whole, so it is surveyed once before it is read. */
#pragma once

#include "base/options.h"
#include "base/stream.h"

/* Nanoseconds since 1970, both included. */
typedef struct {
    uint64_t start, end;
} Span;

typedef struct {
    Span span;
    Buffer slow_calls; /* by thread and time, and disjoint */
    bool only_slow_calls;
} Window;

/* Set `options` and zero the rest. */
typedef struct {
    const Options *options;
    Span whole;
    Buffer slow_calls;
} Survey;

bool window_is_asked_for(const Options *options);

/* Refuses times that can't be read, before any file is. */
bool window_check(const Options *options, Error *error);

bool survey_read(Survey *survey, Stream *stream, Error *error);

/* Takes over the survey's memory, even if it fails. */
bool window_from(Survey *survey, Window *window, Error *error);

bool window_holds(const Window *window, uint64_t time, uint64_t thread_os_id);
