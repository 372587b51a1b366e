/* Finds out whether a JVM would accept an attach, without signalling it. */
#pragma once

#include "attach/target.h"

/* Whether it runs with -XX:+DisableAttachMechanism. Such a JVM answers SIGQUIT with a thread dump. */
bool preflight_attach_is_disabled(const Target *target);

/* False if its hsperfdata counters show that it has not finished starting, or if it has none. */
bool preflight_jvm_has_started(const Target *target);

/* Whether the JVM handles SIGQUIT by now. If not, that signal would kill it. */
bool preflight_catches_quit(const Target *target);
