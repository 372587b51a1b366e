/* What several rules need to recognize in stacks and pauses. The tests are StackTests that take no context. */
#pragma once

#include "explain/rule.h"

/* For a free connection or another pooled object. */
bool waits_for_pool(Explainer *explainer, uint32_t stack, const void *unused);

/* For a pool that the application has made itself, or a library that is not listed. */
bool is_named_like_pool(const Explainer *explainer, uint32_t stack);

/* Inside Throwable's constructors. */
bool makes_exception(Explainer *explainer, uint32_t stack, const void *unused);

/* Of a JvmPause's reason: the program or a tool asked for it. */
bool is_explicit_collection(Text reason);

/* Of the wall-clock samples and the recorded waits, the series in which such stacks weigh more. */
Ranking rank_waits(Explainer *explainer, StackTest test, const Series **series);

/* For a rule about waits that has found none, in a recording that would not show them all. */
void cannot_judge_waits(Explainer *explainer);

bool is_deadlocked_in(Explainer *explainer, uint32_t method);
