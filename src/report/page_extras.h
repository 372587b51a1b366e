/* What only the command can add to a page: `sources` and `machineCode`. They need libarchive and Capstone,
 * which the agent does not link. The command sets Profile.page_extras, as it sets the auditor. */
#pragma once

#include "base/json.h"
#include "profile/profile.h"

typedef struct PageExtras {
    void (*write)(void *state, const Profile *profile, JsonWriter *json);
    void *state;
} PageExtras;

/* Adds members to the open object of the page's data: the outermost one, beside `profiles`. */
static inline void page_extras_write(const Profile *profile, JsonWriter *json) {
    if (profile->page_extras) {
        profile->page_extras->write(profile->page_extras->state, profile, json);
    }
}
