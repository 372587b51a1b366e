/* The names of event types as people type them: in any case, and with or without their package. */
#pragma once

#include "jfr/types.h"

/* "cpuload" and "JDK.CPULoad" both match jdk.CPULoad. Nothing matches "". */
bool type_name_matches(Text name, const char *typed);

/* The event type of exactly this name, or else the first that matches, or NULL. */
const Type *types_matching(const Types *types, const char *typed);

/* Appends the few names that are nearest to what was typed, as in "a, b or c", or nothing if none is near. */
void type_names_suggest(const Interner *names, const char *typed, Buffer *out);
