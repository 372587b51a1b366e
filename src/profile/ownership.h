/* Which code is the application's own: what --mine names, or else a guess from the main class and the stacks.
 */
#pragma once

#include "profile/profile.h"

/* For profile_finish. The rest can be called after it. */
void ownership_decide(Profile *profile);

bool site_is_mine(const Profile *profile, const Site *site);

/* The same, or if no code is known to be the application's, site_is_application_code. */
bool site_is_own_code(const Profile *profile, const Site *site);

/* The method to blame for a stack, and the call that it was in. Both are strings; the callee can be 0. */
typedef struct {
    uint32_t method, callee;
} Blame;

/* The innermost method that is the application's own; else one that is not the JDK's; else any Java method that
 * is no mere means of waiting; else a native function that is no mere means of allocating or locking; else any
 * frame. */
Blame ownership_blame(const Profile *profile, uint32_t stack);

/* The same with the stack's innermost frame, which is what was allocated. */
AllocationSite ownership_site(const Profile *profile, uint32_t stack);

/* A Java method that is neither the JDK's, nor ours, nor generated, as a lambda's wrapper or a proxy is. */
bool site_is_application_code(const Profile *profile, const Site *site);

/* Its package; empty for the default package. */
Text site_package(const Profile *profile, const Site *site);

/* Whether a Java method's full name begins so, with a dot where the name may have a slash. */
bool site_begins_with(const Profile *profile, const Site *site, const char *prefix);
