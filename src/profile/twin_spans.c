#include "profile/twin_spans.h"

static int by_thread_and_start(const void *left, const void *right, void *unused) {
    (void)unused;
    return request_part_order(&((const Request *)left)->first, &((const Request *)right)->first);
}

static bool is_tracers(const Profile *profile, const Request *request) {
    return text_is(request_label(profile_string(profile, request->labels), "span_kind"), "SERVER");
}

/* The two begin one right after the other on one thread, and their names with the same HTTP method. */
static bool are_twins(const Profile *profile, const Request *ours, const Request *theirs) {
    Text name = profile_string(profile, ours->name), other = profile_string(profile, theirs->name);
    const char *space = memmem(name.data, name.size, " /", 2);
    size_t method = space ? (size_t)(space - name.data) : 0;
    return method && !ours->labels && !ours->is_call && ours->first.thread == theirs->first.thread &&
           ours->first.range.start < theirs->end && theirs->first.range.start < ours->end &&
           other.size >= method && memcmp(name.data, other.data, method) == 0 &&
           (!ours->trace_id || ours->trace_id == theirs->trace_id);
}

static uint64_t distance(const Request *a, const Request *b) {
    return b->first.range.start - a->first.range.start;
}

void twin_spans_join(Profile *profile) {
    Requests *requests = &profile->requests;
    Request *all = BUFFER_ITEMS(&requests->all, Request);
    size_t count = BUFFER_COUNT(&requests->all, Request), kept = 0, tracers = 0;
    while (tracers < count && !is_tracers(profile, &all[tracers])) {
        tracers++;
    }
    if (tracers == count) {
        return;
    }
    Table new_ids = {0};
    buffer_sort(&requests->all, sizeof *all, by_thread_and_start, NULL);
    for (size_t i = 0; i < count; i++) {
        Request *before = NULL, *after = NULL;
        if (is_tracers(profile, &all[i])) {
            before = kept && are_twins(profile, &all[kept - 1], &all[i]) ? &all[kept - 1] : NULL;
            after = i + 1 < count && are_twins(profile, &all[i + 1], &all[i]) ? &all[i + 1] : NULL;
        }
        Request *twin =
            before && (!after || distance(before, &all[i]) < distance(&all[i], after)) ? before : after;
        if (!twin) {
            all[kept++] = all[i];
            continue;
        }
        twin->trace_id = all[i].trace_id;
        twin->labels = all[i].labels;
        twin->first.id = twin->first.id ? twin->first.id : all[i].first.id;
        profile->failed |= all[i].first.id && !table_put(&new_ids, all[i].first.id, twin->first.id);
    }
    requests->all.size = kept * sizeof *all;
    for (size_t i = 0; i < BUFFER_COUNT(&requests->visits, RequestPart); i++) {
        RequestPart *visit = BUFFER_ITEMS(&requests->visits, RequestPart) + i;
        uint64_t id = table_get(&new_ids, visit->id);
        visit->id = id ? id : visit->id;
    }
    table_free(&new_ids);
}
