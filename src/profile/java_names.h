/* Spells Java's names as the options ask. */
#pragma once

#include "profile/profile.h"

/* Takes a class as the JVM names it, arrays included. */
void java_append_class(const Profile *profile, Text name, Buffer *out);

/* Takes "class.method". */
void java_append_method(const Profile *profile, Text name, Buffer *out);
