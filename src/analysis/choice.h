/* Chooses which of a profile's series to show. */
#pragma once

#include "profile/profile.h"

/* The best series of the kind that the options ask for, or of the default kind. If there is none, the error
 * lists what the profile has. */
bool profile_choose(const Profile *profile, const Series **series, Error *error);

/* Of a kind's series that have events, the one that --source names, or else the most trusted. NULL if none. */
const Series *profile_best_of(const Profile *profile, KindId kind);
