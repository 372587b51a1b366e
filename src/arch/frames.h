/* What the walker needs to know about a processor: its registers, and the frames that HotSpot builds on it.
 * One file, named for the processor, implements it. Everything is safe in a signal handler. */
#pragma once

#include "agent/hotspot/code.h"
#include "agent/native/dwarf.h"

enum { MOST_CANDIDATES = 4 };

Position context_position(Address context);

/* Whether a call instruction ends at `pc`. */
bool follows_call(Address pc);

/* Where that call goes, if the code alone tells; else 0. */
Address call_target(Address pc);

/* Where a far conditional branch that ends at `pc` goes; else 0. */
Address branch_target(Address pc);

/* The caller of a whole frame of a known size. */
Position caller_past(Position at, size_t frame_size);
Address return_address_below(Address sp); /* of the caller whose sp that is */

/* The caller of a frame that fp points to. `extra_words` were pushed before it was opened. */
Position caller_by_frame_pointer(Position at, size_t extra_words);

/* The caller of code that has pushed some words and left fp alone. */
Position caller_above_pushes(Position at, size_t words);

/* How much of its frame a function has, in a prologue or an epilogue. */
typedef enum {
    FRAME_STATE_UNKNOWN, /* the instruction belongs to neither */
    FRAME_STATE_ABSENT,
    FRAME_STATE_FP_PUSHED,
    FRAME_STATE_FP_UNSAVED, /* it has its size, and fp is still the caller's */
    FRAME_STATE_WHOLE,
} FrameState;

/* What the instruction at `pc` tells. `frame_size` is 0 if unknown. */
FrameState frame_state(Address pc, size_t frame_size);

/* For a pc between the start of a compiled method and the end of its prologue. */
FrameState frame_state_in_prologue(Address code, Address pc, size_t frame_size);

Position caller_in_state(Position at, FrameState state, size_t frame_size);

/* Where the caller may be while arguments are being moved about: in an adapter, a dispatch stub, or on entry to
 * an interpreted method. Likeliest first. */
size_t adapter_callers(Position at, Address context, Position candidates[MOST_CANDIDATES]);

Address interpreted_method(Address fp);
Address interpreted_saved_bcp(Address fp);
Position interpreted_caller(Position at);

/* In a chunk of frozen frames that ends at `end`: the frame whose sp this is, and an interpreted frame's
 * caller. */
Position frozen_top(Address sp);
Position frozen_interpreted_caller(Position at, Address end);

/* Where a JavaThread has its ContinuationEntry, from the code of the stubs that thaw frames; 0 if it is
 * unknown. */
size_t entry_offset_in_stubs(Address code, Address end);

/* The interpreter, interrupted. */
typedef struct {
    enum { ACTIVATION_ENTERING, ACTIVATION_BUILDING, ACTIVATION_RUNNING, ACTIVATION_LEAVING } phase;
    Address method;  /* 0 while leaving */
    Address bcp;     /* while running: the live one, if the register holds it just now */
    Position caller; /* except while entering */
} Activation;

Activation interpreted_activation(Position at, Address context);
