/* A stack frame as a signal handler records it. Naming it is left to the writer. */
#pragma once

#include <stdint.h>

typedef enum {
    FRAME_INTERPRETED,
    FRAME_C1,
    FRAME_C2,
    FRAME_INLINED,
    FRAME_STUB,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_NOTE, /* stands for frames that are missing, and says why */
} FrameKind;

typedef enum {
    NOTE_UNKNOWN_CODE,
    NOTE_NO_UNWIND_INFO,
    NOTE_BAD_INTERPRETED_FRAME,
    NOTE_BAD_COMPILED_FRAME,
    NOTE_BAD_STUB_FRAME,
    NOTE_DEOPTIMIZING,
    NOTE_FROZEN,
    NOTE_NO_JAVA_FRAMES,
    NOTE_THREAD_START,
    NOTE_UNLOADED,
    NOTE_NO_ANSWER,
    NOTE_NO_HANDLER_STACK,
    NOTE_MISSED,
    NOTE_UNKNOWN_HOLDER,
    NOTE_UNLOADED_LIBRARY,
} Note;

enum { NO_BCI = UINT16_MAX };

typedef struct {
    union {
        uintptr_t method; /* in a Java frame */
        uintptr_t pc;     /* in a stub, native or kernel frame; inside the call, if it made one */
        uintptr_t note;
    };
    uint32_t tag; /* see agent/hotspot/method.h; in a native frame 0, or see names_tag_libraries */
    uint16_t bci;
    uint8_t kind;
    uint8_t zero; /* in place of padding, as frames are compared by their bytes */
} Frame;

/* How well the pc of the innermost compiled frame matched the PcDesc that its inlined methods were taken
 * from. */
typedef enum {
    PC_MATCH_CALL,       /* exactly: the frame waits in a call that has a PcDesc */
    PC_MATCH_LEAF_CALL,  /* the PcDesc at or before a call that is no safepoint */
    PC_MATCH_FRAME_EDGE, /* none is used: no inlined method runs in a prologue or an epilogue */
    PC_MATCH_NEAR,       /* the next PcDesc after the interrupted instruction */
    PC_MATCH_GAP,        /* the same, but it covers implausibly much code */
} PcMatch;

typedef struct {
    uintptr_t nmethod; /* 0 unless that frame is a compiled one */
    uint32_t compile_id, offset;
    uint8_t level, match;
} CodePosition;

/* Room for frames, leaf first. */
typedef struct {
    Frame *frames;
    uint32_t count, limit;
    _Bool truncated;
    CodePosition position;
    uint32_t probes; /* how many of the innermost frames are our own, and are left out */
} Stack;

static inline void stack_push(Stack *stack, Frame frame) {
    if (stack->probes && frame.kind != FRAME_NOTE) {
        stack->probes--;
    } else if (stack->count < stack->limit) {
        stack->frames[stack->count++] = frame;
    } else {
        stack->truncated = 1;
    }
}

static inline void stack_push_note(Stack *stack, Note note) {
    stack_push(stack, (Frame){.note = note, .kind = FRAME_NOTE});
}
