/* Records events on the threads that the JVM reports them on, as in a JVMTI callback or a probe.
 *
 * The JVM can hold such a thread in any JNI or JVMTI call for ever, long past the end of the recording. So it
 * touches the recording only inside these functions, which make no such call, and do nothing between
 * recordings. */
#pragma once

#include "agent/buffer/sample_buffers.h"

void producer_open(SampleBuffers *buffers);

/* False if some thread is stuck in here, so that the buffers must not be freed. */
bool producer_shut(void);

/* Counts an event as offered, and samples such events at the interval, or more sparsely in a flood. Returns the
 * weight to record this one with, or 0 to drop it. An event that weighs as much as the interval is dropped only
 * in a flood. */
uint64_t producer_weigh(KindId kind, uint64_t weight, uint64_t interval);

/* Samples an event more sparsely the fuller the rings are, so that a late writer mostly costs precision and
 * not events. Returns its new weight, or 0 to drop it. It does not count in the ledger. */
uint64_t producer_thin_for_room(KindId kind, uint64_t weight);

typedef struct {
    bool is_lost;
    uint32_t cost; /* in frames, for a source that has throttles of its own */
} RecordResult;

/* Records the event with the calling thread and its Java frames, leaving out the innermost `probe_frames`. A
 * time of 0 means now. If the rings are full, it counts the loss. */
RecordResult producer_record(const Event *event, uint32_t probe_frames, Text text);

/* The same for a kind that records every event, and does not use producer_weigh. If the rings are full, it
 * waits for up to 50 ms. */
void producer_record_or_wait(const Event *event, uint32_t probe_frames);

/* Records the event as it is, with no frames. If the rings are full, it counts nothing and returns false. */
bool producer_try_submit(const Event *event, Text text);

/* Adds to a kind's line in the ledger. The fields are those of KindCounters. */
typedef struct {
    uint64_t offered, thinned, ring_full, no_memory;
} KindCounts;

void producer_count(KindId kind, KindCounts counts);

/* For a source that records by other means: charges the kind's throttle, as producer_record does. Returns the
 * cost. */
uint32_t producer_charge(KindId kind, bool is_lost, uint32_t frames, uint64_t now);

void producer_wake_writer(void);

/* For direct access to the buffers. Entering returns NULL between recordings. Otherwise leave soon, and make no
 * call to the JVM before that. */
SampleBuffers *producer_enter(void);
void producer_leave(void);
