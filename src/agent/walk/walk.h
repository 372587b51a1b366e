/* The stack walker: Java, stub and native frames in one pass, from any instruction. Safe in a signal handler.
 */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

#include "agent/walk/frame.h"
#include "os/guard.h"

/* Call once, after code_init. This one is not for a signal handler. */
void walk_init(void);

/* Appends the calling thread's frames, from where `context` interrupted it. There is always at least one.
 * If the walk fails, the frames found so far stay, under a note that names the reason. It begins a batch of
 * guarded loads; for the other two, the caller does. */
void walk_stack(const ucontext_t *context, bool with_native_frames, Stack *stack);

/* The same for another thread, which is in a system call. The position's sp is 0 if unknown, and the JavaThread
 * 0 if it has none. If the thread has run meanwhile, the frames are garbage. */
void walk_sleeper(Address java_thread, Position at, bool with_native_frames, Stack *stack);

/* Only the Java frames of another thread, which is in the JVM or in a native method. */
void walk_waiter(Address java_thread, Stack *stack);

/* The same for the object of a virtual thread that is not mounted. */
void walk_unmounted(Address thread, Stack *stack);

/* The calling thread's, in a call from the JVM. */
void walk_java_frames(Stack *stack);
