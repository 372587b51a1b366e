/* The signal handler: decides whether a signal is ours, and hands it to the listeners. */
#pragma once

#include "os/signals.h"

/* A SignalHandler, whose first argument is the ThreadTracker. */
bool dispatch_signal(void *tracker, const siginfo_t *info, ucontext_t *context);
