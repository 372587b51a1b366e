/* Every test of a JDK's version. Other code asks `vm.has` or `vm.quirks` for what it needs to know, by name. */
#pragma once

#include "agent/hotspot/layout.h"
#include "base/message.h"

unsigned version_of(unsigned jvmti_major);

/* Sets the members that the structure tables can't tell, once the others are filled. */
void version_apply(VmLayout *layout);

/* For a JVM that is newer than those that were tested. */
Message version_warning(void);

/* Whether C2 has JDK-8201516, which compilers.c describes. The fix was backported, so this needs the property
 * java.vm.version too. */
bool version_has_renumbering_bug(const VmLayout *layout, const char *full_version);
