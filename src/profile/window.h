/* Which part of the recording's time to keep: --from, --to, --latency and --span. That depends on the input as
 * a whole, so the input is scanned once before it is loaded. */
#pragma once

#include "base/stream.h"
#include "profile/requests.h"
#include "profile/settings.h"

typedef struct {
    TimeRange range;
    Buffer parts; /* of the chosen requests; by thread and time, and disjoint */
    bool only_requests;
    uint64_t longest_request;
} Window;

/* Set `options` and zero the rest. */
typedef struct {
    const Options *options;
    TimeRange whole;
    uint64_t longest_request;
    Settings settings;
    Buffer parts;
    Table chosen; /* the ids of spans */
} WindowScan;

bool window_is_asked_for(const Options *options);

/* Checks the syntax of --from and --to, so that a mistake shows before any file is read. */
bool window_check(const Options *options, Error *error);

bool window_scan_read(WindowScan *scan, Stream *stream, Error *error);

/* Free the window's parts even if it fails. */
bool window_from_scan(WindowScan *scan, Window *window, Error *error);

void window_scan_free(WindowScan *scan);

bool window_contains(const Window *window, uint64_t time, uint64_t thread);

/* Whether what happened at that time may belong to a request that overlaps the range. */
bool window_is_near(const Window *window, TimeRange time);
