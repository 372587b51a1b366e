/* Tells the stacks of pool threads that wait for work, and of the JVM's own threads, from the rest. */
#pragma once

#include "profile/profile.h"

/* Remembers its answer in the profile. */
Idleness idleness_of(Profile *profile, uint32_t stack);

/* That answer, or IDLE_NOT if it was never asked. */
Idleness idleness_known(const Profile *profile, uint32_t stack);
