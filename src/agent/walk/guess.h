/* Heuristics for code whose frames no metadata describes: try each likely place for the caller, and check what
 * is there. */
#pragma once

#include "agent/walk/step.h"

/* Whether the position, and the one or two frames above it, look like Java code or stubs that wait in a
 * call. */
bool is_plausible_caller(const Walk *walk, FrameRegs caller);

/* For code that may have no frame, or one of unknown shape. Returns false if no place passes. */
bool guess_caller(const Walk *walk, FrameRegs *caller);

/* The same for a c2i adapter that waits for the JVM to patch its caller. */
bool guess_past_saved_registers(const Walk *walk, FrameRegs *caller);

/* By the instructions from the pc to a return, on a processor where they can be followed. That is surer than
 * any other guess. */
bool guess_by_return_path(const Walk *walk, FrameRegs *caller);

/* Whether it is a compiled frame with a plausible caller of its own. A slow path or a throw can set the return
 * address itself, so that no call precedes it. */
bool returns_into_method(const Walk *walk, FrameRegs caller);
