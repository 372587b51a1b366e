/* The stack walker: Java, stub and native frames in one pass, from any instruction, with no safepoint and no
 * frame pointer. All is safe in a signal handler.
 *
 * walk.c finds what kind of code the pc is in, and calls the step for that kind (step.h). A step records one
 * physical frame as one or more Frames (frame.h), and moves to its caller.
 *
 *   java         interpreted and compiled frames, with inlined methods expanded
 *   stub         stubs, adapters, and the call stub by which native code calls Java
 *   native       C and C++ frames, by .eh_frame
 *   frozen       the frames of a virtual thread that are in the Java heap
 *   guess        heuristics that find and check a caller where no metadata gives it
 *   intrinsics   which inlined method called an intrinsic's stub
 *   call_sites   a cache of decoded return addresses
 *
 * Registers and stacks may hold garbage, so every load is guarded and every loop is bounded. What depends on
 * the processor comes from arch/frames.h. */
#pragma once

#include <stdbool.h>
#include <ucontext.h>

#include "agent/walk/frame.h"
#include "os/guard.h"

/* Appends the calling thread's frames, from where `context` interrupted it. There is always at least one. If
 * the walk fails, the frames found so far stay, and a FRAME_NOTE after them gives the reason. This function
 * begins a batch of guarded loads; for those below, the caller does. */
void walk_stack(const ucontext_t *context, bool with_native_frames, Stack *stack);

/* The same from what current_position gave in a function that is still running. */
void walk_callers(FrameRegs at, bool with_native_frames, Stack *stack);

/* The same for another thread, which sleeps in a system call. `at.sp` is 0 if unknown, and `java_thread` is 0
 * if it has no JavaThread. If the thread runs meanwhile, the frames are garbage. */
void walk_sleeping_thread(Address java_thread, FrameRegs at, bool with_native_frames, Stack *stack);

/* Only the Java frames of another thread, which is in the JVM or in a native method. */
void walk_java_frames_of(Address java_thread, Stack *stack);

/* The same for the object of a virtual thread that is not mounted. */
void walk_unmounted(Address thread, Stack *stack);

/* The calling thread's Java frames, from within a JVMTI callback or a native method. */
void walk_java_frames(Stack *stack);
