#include "sampler/observer.h"

#include "hotspot/monitors.h"
#include "os/clock.h"
#include "os/gate.h"
#include "os/thread.h"
#include "sampler/throttle.h"
#include "walk/walk.h"

/* Full rings count as this many frames, so that thinning soon takes over from losing. */
enum { FRAMES_FOR_A_LOSS = 16384 };

static Gate gate;
static Throttle throttles[ACCOUNT_COUNT];

void observer_open(Inbox *inbox) {
    gate_open(&gate, inbox);
}

bool observer_shut(void) {
    bool quiet = gate_shut(&gate);
    for (AccountId kind = 0; kind < ACCOUNT_COUNT; kind++) {
        throttles[kind].paid_by = 0;
    }
    return quiet;
}

static bool count(AccountId kind, bool thinned, uint64_t lost) {
    Inbox *inbox = gate_enter(&gate);
    if (inbox) {
        inbox->news[kind].offered++;
        inbox->news[kind].thinned += thinned;
        inbox->news[kind].no_room += lost;
        gate_leave(&gate);
    }
    return inbox != NULL;
}

uint64_t observer_weigh(AccountId kind, uint64_t weight, uint64_t interval) {
    weight = throttle_weigh(&throttles[kind], weight, interval, clock_now());
    return count(kind, weight == 0, 0) ? weight : 0;
}

void observer_count_object(bool thinned, uint64_t lost) {
    count(ACCOUNT_LIVE, thinned, lost);
}

/* A class has no L and semicolon unless it is an array's, and a hidden one has a slash for the dot. */
static Text name_of_class(char *signature) {
    char *dot = strchr(signature, '.');
    if (dot) {
        *dot = '/';
    }
    return *signature == 'L' ? (Text){signature + 1, strlen(signature) - 2} : text_of(signature);
}

static void record(Inbox *inbox, AccountId kind, const Observation *observation, Text class_name) {
    Claim claim;
    Stack stack = inbox_begin_observation(inbox, &claim);
    uint64_t now = clock_now();
    if (stack.frames) {
        Observation *copy = claim.record;
        *copy = *observation;
        copy->tid = thread_id();
        copy->time = now;
        walk_java_frames(&stack);
        inbox_finish_observation(inbox, claim, &stack, class_name);
    } else {
        bool is_tracked = kind == ACCOUNT_ALLOC && observation->ticket.serial;
        inbox->news[kind].ring_full += observation->weight;
        inbox->news[ACCOUNT_LIVE].ring_full += is_tracked ? observation->weight : 0;
    }
    throttle_charge(&throttles[kind], stack.frames ? stack.count : FRAMES_FOR_A_LOSS, now);
}

void observer_record(AccountId kind, const Observation *observation, char *class_signature) {
    Inbox *inbox = gate_enter(&gate);
    if (inbox) {
        record(inbox, kind, observation,
               class_signature ? name_of_class(class_signature) : text_of("[unknown]"));
        gate_leave(&gate);
    }
}

pid_t observer_find_holder(uintptr_t clue) {
    const Inbox *inbox = gate_enter(&gate);
    pid_t found = 0;
    if (!inbox) {
        return 0;
    }
    for (uint32_t number = 0; !found && number < inbox->roster.used; number++) {
        const ThreadSlot *slot = &inbox->roster.slots[number];
        Address thread = slot->has_left_java ? 0 : slot->java_thread;
        found = thread && monitor_is_held_by(thread, clue) ? slot->tid : 0;
    }
    gate_leave(&gate);
    return found;
}
