/* Recognizes idle stacks: those of pool threads that wait for work, and those of the JVM's own threads. */
#pragma once

#include "profile/profile.h"

Idleness idleness_classify(const Profile *profile, Numbers stack);

/* Caches the result in the profile. */
Idleness idleness_of(Profile *profile, uint32_t stack);

/* The cached result, or IDLE_NOT if there is none. */
Idleness idleness_known(const Profile *profile, uint32_t stack);

/* Whether it is in the JVM and has no Java frame, as a compiler's or a collector's is. */
bool stack_is_jvms_own(const Profile *profile, Numbers stack);
