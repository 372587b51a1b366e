/* Steps over the frozen frames of a virtual thread, which are in a list of StackChunk objects in the Java heap.
 *
 * A chunk holds frames as they were on the stack, but with relative offsets in place of pointers into the
 * stack. A collector may move it at any moment, so the frames count only if every one is valid and they end in
 * Continuation.enter. */
#include <string.h>

#include "agent/hotspot/method.h"
#include "agent/hotspot/mounted.h"
#include "agent/walk/guess.h"
#include "agent/walk/walk.h"
#include "arch/frames.h"

enum { MOST_CHUNKS = 4096, LARGEST_ENTRY_WORDS = 16 };

/* Returns false if a frame is invalid. */
static bool walk_chunk(Walk *walk, Address chunk) {
    Address stack = chunk_stack(chunk);
    size_t size = load_u32(chunk + heap_fields.chunk.size), top = load_u32(chunk + heap_fields.chunk.sp);
    size_t bottom = heap_fields.chunk.bottom ? load_u32(chunk + heap_fields.chunk.bottom)
                                             : size - load_u32(chunk + heap_fields.chunk.arguments);
    if (top > size || bottom > size || !size) {
        return false;
    }
    Address end = stack + bottom * WORD;
    walk->stack_end = stack + size * WORD;
    FrameRegs at = frozen_top(stack + top * WORD);
    while (at.sp + FRAME_LINK_WORDS * WORD < end && !walk->stack->truncated) {
        CodeLookup code = code_find(at.pc);
        Address sp = at.sp;
        walk->at = at;
        if (code.kind == CODE_INTERPRETER) {
            if (step_interpreted(walk) != STEP_CONTINUE) {
                return false;
            }
            at = frozen_interpreted_caller(at, end);
        } else {
            size_t frame_size = code.blob ? blob_frame_size(code.blob) : 0;
            if (!frame_size ||
                (code.kind == CODE_COMPILED && step_compiled(walk, code.blob) != STEP_CONTINUE)) {
                return false;
            }
            at = frozen_top(sp + frame_size);
        }
        if (at.sp <= sp || at.sp > walk->stack_end + FRAME_LINK_WORDS * WORD) {
            return false;
        }
    }
    return true;
}

bool ends_in_continuation_enter(const Stack *stack) {
    return stack->count && method_has_name(stack->frames[stack->count - 1].method, "enter");
}

Step step_frozen(Walk *walk, Address continuation) {
    Stack *stack = walk->stack, before = *stack;
    Walk in_heap = {stack, .in_java = true, .has_seen_java = walk->has_seen_java};
    Address chunk = heap_field(continuation, heap_fields.tail);
    for (size_t chunks = 0; chunk && !stack->truncated && chunks < MOST_CHUNKS && walk_chunk(&in_heap, chunk);
         chunks++) {
        chunk = heap_field(chunk, heap_fields.chunk.parent);
    }
    if (stack->truncated || (!chunk && stack->count > before.count && ends_in_continuation_enter(stack))) {
        return STEP_DONE;
    }
    *stack = before;
    return walk_fail(walk, NOTE_FROZEN);
}

Step step_to_carrier(Walk *walk) {
    for (size_t words = FRAME_LINK_WORDS; walk->cont_entry && words < LARGEST_ENTRY_WORDS; words++) {
        FrameRegs caller = caller_past((FrameRegs){.sp = walk->cont_entry}, words * WORD);
        if (is_plausible_caller(walk, caller)) {
            walk->cont_entry = walk->anchor.sp = 0;
            return walk_move_to(walk, caller);
        }
    }
    return walk_fail(walk, NOTE_BAD_STUB_FRAME);
}

/* Continuation's own two frames are left out, so that the stack equals the one that the thread records when its
 * wait ends. */
void walk_unmounted(Address thread, Stack *stack) {
    if (step_frozen(&(Walk){.stack = stack}, heap_field(thread, heap_fields.continuation)) != STEP_DONE) {
        stack_push_note(stack, NOTE_FROZEN);
    } else if (stack->count > 2 && method_has_name(stack->frames[2].method, "yieldContinuation")) {
        stack->count -= 2;
        memmove(stack->frames, stack->frames + 2, stack->count * sizeof(Frame));
    }
}
