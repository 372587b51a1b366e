/* What the html*.c files share as they write one profile into the page. viewer/data.js describes the data.
 *
 * html.c writes the frame and the summary, html_requests.c the routes, html_timeline.c a request,
 * html_samples.c the series, and html_charts.c the gauges and pauses. html_tables.c comes last, with the
 * strings, threads and stacks that the others have used. */
#pragma once

#include "analysis/request_index.h"
#include "analysis/thread_state.h"
#include "report/report.h"

/* Begin with page_begin, and end with page_write_tables. */
typedef struct {
    const Profile *profile;
    JsonWriter *json;
    Sink *out;
    TimeRange range;

    Interner strings;                 /* the profile has many that the page does not show */
    Buffer used_stacks, used_threads; /* a bool for each number */
    ThreadStates states;
    RequestIndex requests; /* routes and examples are numbered from 1 */
    Interner contexts;     /* arrays of RequestTag: the requests that some sample is inside */
} Page;

Page page_begin(const Profile *profile, JsonWriter *json, Sink *out);

/* Long lists of numbers are strings, between these two. */
void page_begin_list(Page *page, const char *key);
void page_end_list(Page *page);

void page_pack(Page *page, uint64_t number);
void page_pack_signed(Page *page, int64_t number);
void page_pack_text(Page *page, Text text);

/* These take the profile's numbers. */
void page_pack_string(Page *page, uint32_t string);
void page_pack_stack(Page *page, uint32_t stack);
void page_pack_thread(Page *page, uint32_t thread);

/* Whole units from the profile's start, rounded down. */
int64_t page_time(const Page *page, uint64_t time, uint64_t unit);

/* Call before page_write_series, which puts each sample in its requests. */
void page_write_requests(Page *page);

/* Members for the object that is open. `threads` gives a number for a thread's identity. */
void page_write_timeline(Page *page, const Request *request, const Table *threads);

/* The first series, then one of each other kind if asked, and then the waits that are in no series. */
void page_write_series(Page *page, const Series *first, bool with_other_kinds);

void page_write_charts(Page *page);

/* Frees the page. */
void page_write_tables(Page *page);
