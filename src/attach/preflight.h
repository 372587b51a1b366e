/* What a JVM would make of a request to attach, found without asking it. */
#pragma once

#include "attach/target.h"

/* Whether it runs with -XX:+DisableAttachMechanism. Such a JVM answers the signal by printing its threads. */
bool refusal_is_certain(const Target *target);

/* False if its performance counters show that it has not finished starting, or it has none. */
bool target_shows_it_has_started(const Target *target);
