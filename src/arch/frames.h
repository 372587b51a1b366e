/* The frames that HotSpot builds on a processor, for the stack walker. Everything is safe in a signal handler:
 * any address may be garbage, so memory is read only by guarded loads.
 *
 * A FrameRegs is the pc, sp and fp of one frame, and a `context` is the address of a ucontext_t. The functions
 * named caller_* only compute where the caller would be, and the walker checks the result. machine.h adds these
 * constants:
 *
 *   FRAME_LINK_WORDS        the words below a frame's sp that hold its pc and fp while it waits in a call
 *   C1_STUB_ARGUMENT_WORDS  what C1's code pushes, beyond its frame, to call some of its runtime stubs
 *   ENTRY_BARRIER_WORDS     what the stub of the nmethod entry barrier pushes before it opens its frame
 *   ENTRY_FRAME_WRAPPER_SLOT  the words from the call stub's fp to its JavaCallWrapper
 *   INTERPRETER_LOCALS_SLOT the words from an interpreted frame's fp to its pointer to the locals
 *   MIRROR_SLOT_WORDS       how much nearer that is in JDK 8, which has no slot for the class mirror */
#pragma once

#include <stddef.h>

#include "os/guard.h"

static inline Address frame_slot(Address base, intptr_t words) {
    return load_word(base + (Address)words * WORD);
}

FrameRegs context_position(Address context);

/* Whether it is where a signal handler returns to. Not every one has an unwind table. */
bool is_signal_trampoline(Address pc);

/* These three look at the instruction that ends at `pc`. They are asked about any address, aligned or not. */

/* Whether it is a call. */
bool follows_call(Address pc);

/* Where that call goes, if the code alone tells; else 0. */
Address call_target(Address pc);

/* Where it goes if it is a conditional branch that can reach a slow path at the method's end; else 0. */
Address branch_target(Address pc);

/* The pc of a frame that waits in a call, from that frame's sp. */
Address return_address_below(Address sp);

/* The caller of a complete frame of a known size. */
FrameRegs caller_past(FrameRegs at, size_t frame_size);

/* The caller of a frame that fp points to. `extra_words` were pushed before it was opened. */
FrameRegs caller_by_frame_pointer(FrameRegs at, size_t extra_words);

/* The caller of code that has pushed some words and left fp alone. */
FrameRegs caller_above_pushes(FrameRegs at, size_t words);

/* The caller of any code, from the instructions between the pc and a return. False if they don't tell. */
bool caller_by_return_path(FrameRegs at, FrameRegs *caller);

/* How much compiled code has pushed beyond its frame, as for a leaf call; 0 if the instructions don't tell. */
size_t bytes_pushed(Address pc);

/* For a c2i adapter that has saved all registers, to have the JVM patch its caller. Returns whether the word at
 * that distance above sp leads to a caller. */
bool caller_above_saved_registers(FrameRegs at, size_t words, FrameRegs *caller);

/* How much of its frame a function has, in a prologue or an epilogue. */
typedef enum {
    FRAME_STATE_UNKNOWN, /* the instruction belongs to neither */
    FRAME_STATE_ABSENT,
    FRAME_STATE_FP_PUSHED,
    FRAME_STATE_FP_UNSAVED, /* the frame has its full size, but fp is not stored in it yet */
    FRAME_STATE_COMPLETE,
} FrameState;

/* What the instruction at `pc` tells. `frame_size` is 0 if unknown. */
FrameState frame_state(Address pc, size_t frame_size);

/* For a pc between the start of an nmethod's `code` and the end of its prologue. */
FrameState frame_state_in_prologue(Address code, Address pc, size_t frame_size);

FrameRegs caller_in_state(FrameRegs at, FrameState state, size_t frame_size);

enum { MOST_ADAPTER_CALLERS = 4 };

/* Where the caller may be while arguments are being shuffled: in an adapter, in a vtable or itable stub, or on
 * entry to an interpreted method. Returns their number. The likeliest comes first. */
size_t adapter_callers(FrameRegs at, Address context, FrameRegs candidates[MOST_ADAPTER_CALLERS]);

/* For a complete interpreted frame: its Method, and its caller. */
Address interpreted_method(Address fp);
FrameRegs interpreted_caller(FrameRegs at);

/* Where such a frame saves its bytecode pointer, in words from fp. JDK 9 added a slot for the class mirror. */
intptr_t interpreted_bcp_slot(bool has_mirror_slot);

/* An interpreter codelet that enters a method, and so runs before the method has a frame. */
typedef struct {
    Address start, end;
} MethodEntry;

/* What the interpreter was doing when a signal interrupted it. */
typedef struct {
    enum { INTERPRETER_ENTERING, INTERPRETER_BUILDING_FRAME, INTERPRETER_RUNNING, INTERPRETER_LEAVING } phase;
    Address method;   /* 0 while leaving */
    Address bcp;      /* while running: the bytecode pointer's register, which at times holds something else */
    FrameRegs caller; /* except while entering */
} InterpreterState;

/* `entry` is the codelet that holds the pc, or NULL if the pc is elsewhere in the interpreter. */
InterpreterState interpreter_state(FrameRegs at, Address context, const MethodEntry *entry);

/* In a StackChunk, which holds a virtual thread's frozen frames and ends at `end`: the frame that has this sp,
 * and an interpreted frame's caller. */
FrameRegs frozen_top(Address sp);
FrameRegs frozen_interpreted_caller(FrameRegs at, Address end);

/* The offset of JavaThread::_cont_entry, from the code of the stubs that thaw frames; 0 if it is not found. */
size_t cont_entry_offset_in_stubs(Address code, Address end);
