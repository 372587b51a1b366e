/* Inserts probes into one method's Code attribute (JVMS 4.7.3). The result is:
 *
 *     prologue     count(); entered = enter();
 *     the old code, with receiver(this) and exit(entered, threshold) before each return
 *     handler      for any exception: exit(entered, threshold), and then rethrow
 *
 * Only the probes that were asked for are there. `entered` is a new local, after all others. */
#pragma once

#include "agent/classfile/rewriter.h"

/* Appends the attribute's new content, or sets `skip_reason` and returns false. */
bool code_attribute_rewrite(CodeRewriter *rewriter, Text attribute, Buffer *out);
