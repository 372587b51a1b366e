/* Some events are written from inside a constructor, as the JDK's are for exceptions. This finds the frames on
 * top of such a stack that an EventRule asks to drop. It goes by the recording's own names, so that the options
 * which respell names make no difference. */
#pragma once

#include "jfr/row.h"
#include "kinds/kinds.h"

typedef struct {
    uint64_t dropped; /* frames, from the top */
    bool is_duplicate;
    bool failed; /* memory ran out */
} ConstructorFrames;

/* `leaf_class` is the position of the event's member that has the constructed class. */
ConstructorFrames constructors_find(const Row *stack, const EventRule *rule, const Row *event, int leaf_class);
