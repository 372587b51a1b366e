/* Finding a caller where no table says where it is: try each likely place, and check what is there. */
#pragma once

#include "agent/walk/step.h"

/* Whether the position, and the one or two frames above it, look like code waiting in a call. */
bool is_plausible_caller(const Walk *walk, Position caller);

/* For code that may have no frame, or one of unknown shape. Returns false if no place passes. */
bool guess_caller(const Walk *walk, Position *caller);

/* The same for an adapter that is waiting in a call to the JVM. */
bool guess_past_saved_registers(const Walk *walk, Position *caller);
