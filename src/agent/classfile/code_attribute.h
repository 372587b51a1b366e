/* Inserts probes into one method's Code attribute (JVMS 4.7.3). The result is:
 *
 *     prologue     count(); begun = begin(...); entered = enter();
 *     the old code, with receiver(this), exit(entered, threshold) and end(begun) before each return
 *     handler      for any exception: exit(entered, threshold) and end(begun), and then rethrow
 *
 * Only the probes that were asked for are there. `entered` and `begun` are new locals, after all others. */
#pragma once

#include "agent/classfile/rewriter.h"

/* Appends the attribute's new content, or sets `skip_reason` and returns false. */
bool code_attribute_rewrite(CodeRewriter *rewriter, Text attribute, Buffer *out);
