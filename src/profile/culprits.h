/* Finds who was behind each pause: a thread that came late to its safepoint, and the one that asked for it. */
#pragma once

#include "profile/profile.h"

/* For profile_finish, once the pauses and the timed samples are sorted. It fills in the pauses' stacks, and the
 * series of KIND_TTSP. */
void culprits_find(Profile *profile);
