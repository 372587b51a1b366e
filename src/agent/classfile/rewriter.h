/* One method's code while it is rewritten: what body.c shares with frames.c.
 *
 *     prologue     count(); entered = enter();
 *     the old code, with exit(entered, threshold) before each return
 *     handler      for any exception: exit(entered, threshold), and throw it on
 *
 * `entered` is a new local after all others. */
#pragma once

#include "agent/classfile/classfile.h"
#include "agent/classfile/pool.h"

/* Set the first five and zero the rest. */
typedef struct {
    ConstantPool *pool;
    const MethodInfo *method;
    Probes probes;
    uint32_t this_class;
    bool has_stack_maps; /* as class files do from Java 6 on */

    const char *skip_reason; /* why it can't be rewritten */
    Text code;
    uint32_t locals; /* their old number, and so the place of the new one */
    Buffer offsets;  /* uint32_t for each byte of the old code, and its end: the new offset, or 0 */
    /* The handler covers the old code from here on, which in a constructor is after super(). */
    uint32_t handler_from;
    uint32_t handler; /* its new offset; 0 if there is none */
} CodeRewriter;

/* Appends the new body of the Code attribute, or sets `trouble`. */
bool code_attribute_rewrite(CodeRewriter *rewriter, Text attribute, Buffer *out);

/* Where an instruction is now, with any probe before it. Sets `trouble` if none began there. */
uint32_t new_offset_of(CodeRewriter *rewriter, int64_t offset);

/* Appends the new body of the StackMapTable. The old one is empty if there was none. */
void stack_map_rewrite(CodeRewriter *rewriter, Text table, Buffer *out);

/* Keeps the first reason. */
static inline void refuse_if(CodeRewriter *rewriter, bool condition, const char *reason) {
    rewriter->skip_reason = condition && !rewriter->skip_reason ? reason : rewriter->skip_reason;
}

static inline bool is_in_constructor(const CodeRewriter *rewriter) {
    return text_is(rewriter->method->name, "<init>") &&
           !text_is(rewriter->method->class_name, "java/lang/Object");
}

#define MALFORMED "its code is malformed"
#define ODD_CONSTRUCTOR "it calls super() or this() in an unusual way"
