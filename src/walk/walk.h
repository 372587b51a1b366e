/* The stack walker: Java, stub and native frames in one pass, from any instruction. Safe in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

#include "walk/frame.h"

/* Appends the calling thread's frames, from where `context` interrupted it. There is always at least one.
 * If the walk fails, the frames found so far stay, under a note that names the reason. */
void walk_stack(const ucontext_t *context, bool with_native_frames, Stack *stack);
