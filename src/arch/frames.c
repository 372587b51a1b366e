/* The part of frames.h that both processors share: a call's return address and the caller's fp are the two
 * words at the top of a frame, and fp, where it is used, points to them. */
#include "arch/frames.h"

/* In an interpreted frame, in words from fp. */
enum { SENDER_SP_SLOT = -1, METHOD_SLOT = -3 };

Address return_address_below(Address sp) {
    return strip_return_address(frame_slot(sp, -1));
}

FrameRegs caller_past(FrameRegs at, size_t frame_size) {
    Address sp = at.sp + frame_size;
    return (FrameRegs){.pc = return_address_below(sp), .sp = sp, .fp = frame_slot(sp, -2)};
}

FrameRegs caller_by_frame_pointer(FrameRegs at, size_t extra_words) {
    Address sp = at.fp + (2 + extra_words) * WORD;
    return (FrameRegs){.pc = return_address_below(sp), .sp = sp, .fp = frame_slot(at.fp, 0)};
}

Address interpreted_method(Address fp) {
    return frame_slot(fp, METHOD_SLOT);
}

intptr_t interpreted_bcp_slot(bool has_mirror_slot) {
    return INTERPRETER_LOCALS_SLOT - 1 + (has_mirror_slot ? 0 : MIRROR_SLOT_WORDS);
}

FrameRegs interpreted_caller(FrameRegs at) {
    FrameRegs caller = caller_by_frame_pointer(at, 0);
    caller.sp = frame_slot(at.fp, SENDER_SP_SLOT);
    return caller;
}

FrameRegs frozen_top(Address sp) {
    return (FrameRegs){.pc = return_address_below(sp), .sp = sp, .fp = sp + (frame_slot(sp, -2) - 2) * WORD};
}

FrameRegs frozen_interpreted_caller(FrameRegs at, Address end) {
    Address locals = at.fp + frame_slot(at.fp, INTERPRETER_LOCALS_SLOT) * WORD;
    FrameRegs caller = frozen_top(at.fp + 2 * WORD);
    caller.sp = locals + WORD >= end ? end : at.fp + frame_slot(at.fp, SENDER_SP_SLOT) * WORD;
    return caller;
}
