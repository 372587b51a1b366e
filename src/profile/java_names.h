/* Formats the names of Java classes and methods as the options ask: dots or slashes, packages or none, and with
 * or without the numbers of generated classes. */
#pragma once

#include "profile/profile.h"

/* Takes a class as the JVM names it, arrays included. */
void java_append_class(const Profile *profile, Text name, Buffer *out);

/* Takes "class.method". */
void java_append_method(const Profile *profile, Text name, Buffer *out);
