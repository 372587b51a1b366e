/* The writer's passes over the table of open waits, which record each wait so far. See wait_table.h. */
#pragma once

#include "agent/sources/waits/holders.h"
#include "agent/sources/waits/wait_events.h"
#include "agent/writer/emit_context.h"

/* Times are clock_now's. */
typedef struct WaitRecorder {
    EmitContext *context;
    Event *scratch; /* with room for the deepest stack and the longest text */
    uint32_t stack_depth;
    uint64_t pass_due;
    uint64_t random_state;
    HolderCache holders;
    void (*after_pass)(struct WaitRecorder *recorder); /* or NULL */
} WaitRecorder;

bool wait_recorder_init(WaitRecorder *recorder, uint32_t stack_depth);
void wait_recorder_free(WaitRecorder *recorder);

/* Makes a pass if one is due, or is forced. Returns when the next is due. */
uint64_t wait_recorder_poll(WaitRecorder *recorder, bool is_forced);

/* Records every open wait up to now. */
void wait_recorder_record_all(WaitRecorder *recorder);

/* Fills the scratch event with a waiting thread, its stack and its lock. False if it is not waiting. */
bool wait_recorder_read(WaitRecorder *recorder, const WaitCopy *copy);
