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
} Note;

enum { NO_BCI = UINT16_MAX };

typedef struct {
    union {
        uintptr_t method; /* in a Java frame */
        uintptr_t pc;     /* in a stub, native or kernel frame; inside the call, if it made one */
        uintptr_t note;
    };
    uint32_t tag; /* see hotspot/method.h */
    uint16_t bci;
    uint8_t kind;
} Frame;

/* Room for frames, leaf first. */
typedef struct {
    Frame *frames;
    uint32_t count, limit;
    _Bool truncated;
} Stack;

static inline void stack_push(Stack *stack, Frame frame) {
    if (stack->count < stack->limit) {
        stack->frames[stack->count++] = frame;
    } else {
        stack->truncated = 1;
    }
}

static inline void stack_push_note(Stack *stack, Note note) {
    stack_push(stack, (Frame){.note = note, .kind = FRAME_NOTE});
}
