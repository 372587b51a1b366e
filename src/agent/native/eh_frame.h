/* Unwinds native frames straight from a library's .eh_frame, in place.
 * Nothing is parsed ahead of time, so a library costs no memory and no start-up. Safe in a signal handler. */
#pragma once

#include "agent/native/dwarf.h"

typedef enum {
    UNWOUND_TO_CALLER,
    UNWOUND_TO_INTERRUPTED, /* it was a signal frame, so the next pc is not a return address */
    UNWOUND_TO_ROOT,        /* the frame was the thread's first */
    UNWIND_UNKNOWN,
} UnwindResult;

/* Moves `frame` to its caller. `pc` is the frame's pc, minus one if that is a return address. */
UnwindResult eh_frame_unwind(Address eh_frame_hdr, Address pc, FrameRegs *frame);

/* The sp of a frame at `pc`, from where it has saved its caller's fp; 0 if its table does not tell. */
Address eh_frame_sp_from_record(Address eh_frame_hdr, Address pc, Address record);

/* Where the function that holds `pc` starts, or 0. */
Address eh_frame_function_start(Address eh_frame_hdr, Address pc);
