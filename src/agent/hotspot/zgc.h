/* ZGC's references are coloured pointers, and keep an object's old address until a load barrier heals them.
 * This computes what the barrier would, but writes nothing. Resolving is safe in a signal handler. */
#pragma once

#include "agent/hotspot/layout.h"

/* `prefers_generations` decides in a JVM that has both forms of the collector. */
void zgc_init(bool prefers_generations);

Address zgc_resolve(Address reference);
Address zgc_resolve_on_stack(Address reference);

/* A self-check: whether zgc_init found what a collector with generations has. */
bool zgc_check_generations(void);
