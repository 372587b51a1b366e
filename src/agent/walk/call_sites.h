/* Remembers what the return addresses in compiled methods stand for. Decoding one reads a dozen places in the
 * JVM's memory for each inlined method, most of them out of the processor's cache. Safe in a signal handler. */
#pragma once

#include "agent/walk/step.h"

/* Notes that the call which returns to `pc` gave the frames from `first` on. */
void call_sites_add(Address pc, Address nmethod, const Stack *stack, uint32_t first);

/* Steps over frames for as long as their calls are remembered. The frame before must have been a Java one. */
void call_sites_follow(Walk *walk);
