/* The state of one method while its code is rewritten. */
#pragma once

#include "agent/classfile/classfile.h"
#include "agent/classfile/pool.h"

#define MALFORMED "its code is malformed"
#define ODD_CONSTRUCTOR "it calls super() or this() in an unusual way"

/* The caller fills in the fields before `skip_reason`; the others start as zero. */
typedef struct {
    ConstantPool *pool;
    const MethodInfo *method;
    Probes probes;
    uint32_t this_class;
    bool has_stack_maps; /* as class files do from Java 6 on */

    const char *skip_reason; /* why it can't be rewritten */
    Text code;
    uint32_t locals; /* their old number, which is the index of the first new one */
    Buffer offsets;  /* uint32_t for each byte of the old code, and its end: the new offset, or 0 */
    /* Our exception handler covers the old code from this offset on: in a constructor, from after super(). */
    uint32_t handler_from;
    uint32_t handler; /* its new offset; 0 if there is none */
} CodeRewriter;

/* If the condition holds, the method is left as it was. The first reason is kept. */
static inline void refuse_if(CodeRewriter *rewriter, bool condition, const char *reason) {
    rewriter->skip_reason = condition && !rewriter->skip_reason ? reason : rewriter->skip_reason;
}

/* Where an old instruction is now, with any probe before it. Refuses if no instruction began there. */
static inline uint32_t new_offset_of(CodeRewriter *rewriter, int64_t offset) {
    bool inside = offset >= 0 && (uint64_t)offset < BUFFER_COUNT(&rewriter->offsets, uint32_t);
    uint32_t moved = inside ? BUFFER_ITEMS(&rewriter->offsets, uint32_t)[offset] : 0;
    refuse_if(rewriter, !moved, MALFORMED);
    return moved;
}

static inline bool is_in_constructor(const CodeRewriter *rewriter) {
    return text_is(rewriter->method->name, "<init>") &&
           !text_is(rewriter->method->class_name, "java/lang/Object");
}
