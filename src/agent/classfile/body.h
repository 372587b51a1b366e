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
    const MethodInfo *info;
    Probes probes;
    uint32_t this_class;
    bool has_frames; /* as class files do from Java 6 on */

    const char *trouble; /* why it can't be rewritten */
    Text code;
    uint32_t locals; /* their old number, and so the place of the new one */
    Buffer offsets;  /* uint32_t for each byte of the old code, and its end: the new offset, or 0 */
    /* The handler covers the old code from here on, which in a constructor is after super(). */
    uint32_t covered;
    uint32_t handler; /* its new offset; 0 if there is none */
} Body;

/* Appends the new body of the Code attribute, or sets `trouble`. */
bool body_rewrite(Body *body, Text attribute, Buffer *out);

/* Where an instruction is now, with any probe before it. Sets `trouble` if none began there. */
uint32_t body_moved(Body *body, int64_t offset);

/* Appends the new body of the StackMapTable. The old one is empty if there was none. */
void frames_rewrite(Body *body, Text table, Buffer *out);

/* Keeps the first reason. */
static inline void body_refuse_if(Body *body, bool condition, const char *reason) {
    body->trouble = condition && !body->trouble ? reason : body->trouble;
}

static inline bool body_is_constructor(const Body *body) {
    return text_is(body->info->name, "<init>") && !text_is(body->info->class_name, "java/lang/Object");
}

#define MALFORMED "its code is malformed"
#define ODD_CONSTRUCTOR "it calls super() or this() in an unusual way"
