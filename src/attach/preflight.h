/* What a JVM would make of a request to attach, found without asking it. */
#pragma once

#include "attach/target.h"

/* Whether it runs with -XX:+DisableAttachMechanism. Such a JVM answers the signal by printing its threads. */
bool preflight_attach_is_disabled(const Target *target);

/* False if its performance counters show that it has not finished starting, or it has none. */
bool preflight_jvm_has_started(const Target *target);
