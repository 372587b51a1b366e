/* Self-checks. Much of what this folder assumes is in no structure table, and a later JDK can change it without
 * notice. So each such assumption is tried at the start, on something whose answer is known, and a JVM that
 * gives another answer is refused by the check's name.
 *
 * Those here need only the JVM's memory. agent/self_check.c has those that compare it with what JNI says. A
 * check that only some kinds depend on is with their code, and refuses only them. */
#pragma once

#include "agent/hotspot/layout.h"

/* The JVM runs on meanwhile, and can move or free what a check reads. */
enum { SELF_CHECK_TRIES = 5 };

/* Returns false. */
bool fail_self_check(Error *error, const char *name);

/* Call once `heap_fields` is filled. It also finishes what this folder must learn from a running JVM. */
bool checks_run(Error *error);
