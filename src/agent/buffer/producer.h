/* Takes samples of allocations, waits and calls, on the threads that the JVM reports them on.
 * A JVM can hold a thread in any call for ever, so the recording is only touched in here, where none is made.
 */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/hotspot/monitors.h"

void producer_open(SampleBuffers *buffers);

/* False if some thread is stuck in here, so that the inbox must not be freed. */
bool producer_shut(void);

/* Thins events to the interval, and further in a flood. Returns the weight to record this one with, or 0. */
uint64_t producer_weigh(KindId kind, uint64_t weight, uint64_t interval);

/* Adds the calling thread and its Java frames, but for so many of the innermost, and records it. The class is a
 * JVMTI signature, and is changed. */
void producer_record(const Event *observation, uint32_t probes, char *class_signature);

/* The same for what is never thinned, and has no class. It can pause for up to 50 ms. */
void producer_record_call(const Event *observation, uint32_t probes);

/* Returns false, and counts nothing, if the rings are full. */
bool producer_offer_span(const Event *span, Text fields);
void producer_lose_spans(uint64_t count);

/* Counts an object that was offered for the live heap. `lost` is its weight if there was no room for it. */
void producer_count_object(bool thinned, uint64_t lost);

/* The thread that owns a monitor, or 0. The caller begins a batch of guarded loads. */
pid_t producer_find_holder(MonitorOwner owner);

/* For a wait that the writer should look at, or for waits that were adopted. */
void producer_wake_writer(bool has_adopted);
