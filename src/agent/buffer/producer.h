/* Takes samples of allocations, waits and calls, on the threads that the JVM reports them on.
 * A JVM can hold a thread in any call for ever, so the recording is only touched in here, where none is made.
 */
#pragma once

#include "agent/buffer/sample_buffers.h"
#include "agent/hotspot/monitors.h"

void observer_open(Inbox *inbox);

/* False if some thread is stuck in here, so that the inbox must not be freed. */
bool observer_shut(void);

/* Thins events to the interval, and further in a flood. Returns the weight to record this one with, or 0. */
uint64_t observer_weigh(AccountId kind, uint64_t weight, uint64_t interval);

/* Adds the calling thread and its Java frames, but for so many of the innermost, and records it. The class is a
 * JVMTI signature, and is changed. */
void observer_record(const Observation *observation, uint32_t probes, char *class_signature);

/* The same for what is never thinned, and has no class. It can pause for up to 50 ms. */
void observer_record_call(const Observation *observation, uint32_t probes);

/* Returns false, and counts nothing, if the rings are full. */
bool observer_offer_span(const Observation *span, Text fields);
void observer_lose_spans(uint64_t count);

/* Counts an object that was offered for the live heap. `lost` is its weight if there was no room for it. */
void observer_count_object(bool thinned, uint64_t lost);

/* The thread that owns a monitor, or 0. The caller begins a batch of guarded loads. */
pid_t observer_find_holder(MonitorOwner owner);

/* For a wait that the writer should look at, or for waits that were adopted. */
void observer_wake_writer(bool has_adopted);
