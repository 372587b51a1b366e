#include "agent/buffer/producer.h"

#include "agent/buffer/throttle.h"
#include "agent/hotspot/threads.h"
#include "agent/sources/waits/holders.h"
#include "agent/walk/walk.h"
#include "os/clock.h"
#include "os/gate.h"
#include "os/thread.h"

/* Full rings count as this many frames, so that thinning soon takes over from losing. */
enum { FRAMES_FOR_A_LOSS = 16384 };

#define PAUSE (200 * MICROSECOND)
enum { MOST_PAUSES = 200 };

static Gate gate;
static Throttle throttles[KIND_COUNT];

void producer_open(SampleBuffers *buffers) {
    gate_open(&gate, buffers);
}

bool producer_shut(void) {
    bool quiet = gate_shut(&gate);
    FOR_EACH_KIND(kind) {
        throttles[kind].paid_by = 0;
    }
    return quiet;
}

static bool count(KindId kind, bool thinned, uint64_t lost) {
    SampleBuffers *buffers = gate_enter(&gate);
    if (buffers) {
        buffers->news[kind].offered++;
        buffers->news[kind].thinned += thinned;
        buffers->news[kind].no_room += lost;
        gate_leave(&gate);
    }
    return buffers != NULL;
}

uint64_t producer_weigh(KindId kind, uint64_t weight, uint64_t interval) {
    weight = throttle_weigh(&throttles[kind], weight, interval, clock_now());
    return count(kind, weight == 0, 0) ? weight : 0;
}

void producer_count_object(bool thinned, uint64_t lost) {
    count(KIND_LIVE, thinned, lost);
}

/* A class has no L and semicolon unless it is an array's, and a hidden one has a slash for the dot. */
static Text name_of_class(char *signature) {
    char *dot = strchr(signature, '.');
    if (dot) {
        *dot = '/';
    }
    return *signature == 'L' ? (Text){signature + 1, strlen(signature) - 2} : text_of(signature);
}

/* If the rings are full it returns false, and with `is_last_try` counts the loss. */
static bool record(const Event *observation, uint32_t probes, Text text, bool is_last_try) {
    KindId kind = account_of(observation->type);
    SampleBuffers *buffers = gate_enter(&gate);
    Claim claim;
    if (!buffers) {
        return true;
    }
    if (observation->type == OBSERVED_EVENT && !buffers->counts_events) {
        gate_leave(&gate); /* the call began in an earlier recording */
        return true;
    }
    Stack stack = buffers_begin_observation(buffers, observation->type, &claim);
    uint64_t now = clock_now();
    if (stack.frames) {
        Event *copy = claim.record;
        *copy = *observation;
        copy->tid = thread_id();
        copy->time = observation->time ? observation->time : now;
        guard_begin();
        mounted_read(thread_current(), &copy->mounted);
        stack.probes = probes;
        walk_java_frames(&stack);
        guard_end();
        buffers_finish_observation(buffers, claim, &stack, text);
    } else if (is_last_try) {
        bool is_tracked = kind == KIND_ALLOC && observation->ticket.serial;
        buffers->news[kind].ring_full += observation->weight;
        buffers->news[KIND_LIVE].ring_full += is_tracked ? observation->weight : 0;
    }
    throttle_charge(&throttles[kind], stack.frames ? stack.count : FRAMES_FOR_A_LOSS, now);
    gate_leave(&gate);
    return stack.frames != NULL;
}

void producer_record(const Event *observation, uint32_t probes, char *class_signature) {
    record(observation, probes, class_signature ? name_of_class(class_signature) : text_of("[unknown]"), true);
}

/* Each call was asked for, so a thread that outruns the writer pays by pausing. But once a pause has not
 * helped, the writer is stuck, and nobody waits until it has moved again. */
void producer_record_call(const Event *observation, uint32_t probes) {
    static atomic_bool is_stuck;
    bool recorded = !count(account_of(observation->type), false, 0);
    for (int left = is_stuck ? 0 : MOST_PAUSES; !recorded && left >= 0; left--) {
        recorded = record(observation, probes, text_of(""), left == 0);
        if (!recorded && left) {
            nanosleep(&(struct timespec){.tv_nsec = PAUSE}, NULL);
        }
    }
    if (is_stuck == recorded) {
        is_stuck = !recorded;
    }
}

bool producer_offer_span(const Event *span, Text fields) {
    SampleBuffers *buffers = gate_enter(&gate);
    Claim claim;
    if (!buffers) {
        return true;
    }
    Stack stack = buffers_begin_observation(buffers, span->type, &claim);
    if (stack.frames) {
        *(Event *)claim.record = *span;
        buffers->news[KIND_SPAN].offered++;
        buffers_finish_observation(buffers, claim, &stack, fields);
    }
    gate_leave(&gate);
    return stack.frames != NULL;
}

void producer_lose_spans(uint64_t lost) {
    SampleBuffers *buffers = gate_enter(&gate);
    if (buffers) {
        buffers->news[KIND_SPAN].offered += lost;
        buffers->news[KIND_SPAN].ring_full += lost;
        gate_leave(&gate);
    }
}

pid_t producer_find_holder(MonitorOwner owner) {
    const SampleBuffers *buffers = gate_enter(&gate);
    pid_t found = buffers ? buffers->threads.slots[holder_find_slot(&buffers->threads, owner)].tid : 0;
    if (buffers) {
        gate_leave(&gate);
    }
    return found;
}

void producer_wake_writer(bool has_adopted) {
    SampleBuffers *buffers = gate_enter(&gate);
    if (buffers) {
        buffers->has_adopted |= has_adopted;
        wake_event_signal(&buffers->writer_wake);
        gate_leave(&gate);
    }
}
