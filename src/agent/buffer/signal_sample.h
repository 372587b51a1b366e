/* Takes a sample of the calling thread, in a signal handler. */
#pragma once

#include <ucontext.h>

#include "agent/buffer/sample_buffers.h"

typedef struct {
    KindId kind;
    uint8_t type;
    uint64_t weight;
    const ucontext_t *context; /* where the thread was interrupted; NULL for a sample with no frames */
    bool with_native_frames;
} SignalSample;

/* The event's payload is its CodePosition. False if the rings are full: the caller counts the loss. */
bool signal_sample_take(SampleBuffers *buffers, SignalSample sample);
