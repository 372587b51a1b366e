/* A cache from a return address in an nmethod to its frames. Decoding one reads a dozen places in the JVM's
 * memory for each inlined method, and most of them miss the processor's cache. Safe in a signal handler. */
#pragma once

#include "agent/walk/step.h"

/* Caches the stack's frames from `first` on, as those of the call that returns to `pc`. */
void call_sites_add(Address pc, Address nmethod, const Stack *stack, uint32_t first);

/* Steps over frames for as long as their return addresses are cached. The previous frame must have been a Java
 * frame. */
void call_sites_follow(Walk *walk);
