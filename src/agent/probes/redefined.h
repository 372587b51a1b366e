/* Classes that another agent has changed since we first rewrote them. Before JDK 20 the JVM starts each
 * retransform from the bytes that it saw first (JDK-7124710), so one more by us would undo that agent's work.
 * Any thread may call. */
#pragma once

#include "base/buffer.h"

void redefined_note_ours(Text class_name);

/* From the hook for class files, on the thread that asked for the change. */
void redefined_note_theirs(Text class_name);

/* Can give false positives, but no false negatives. */
bool redefined_by_another(Text class_name);
