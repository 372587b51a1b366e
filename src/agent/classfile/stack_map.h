/* Adjusts a method's StackMapTable (JVMS 4.7.4) to its new code. */
#pragma once

#include "agent/classfile/rewriter.h"

/* Appends the table's new content. The old `table` is empty if there was none. */
void stack_map_rewrite(CodeRewriter *rewriter, Text table, Buffer *out);
