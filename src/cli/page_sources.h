/* --sources: the lines around those that have samples, for viewer/source.js. Only these go into the page. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

/* Checks that each of the paths, which are on a line each, can be read. */
bool page_sources_check(const char *roots, Error *error);

/* Adds the member `sources`, and logs what it found. The first path that has a class is used for it. */
void page_sources_write(const Profile *profile, const char *roots, JsonWriter *json);
