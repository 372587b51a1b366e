/* Turns the frames of a chunk's stacks into sites. There are two steps, so that many threads can take the first
 * at once. */
#pragma once

#include "profile/constants.h"

/* Appends a uint32_t to `sites` for each of `count` frames. That of a frame which is new is left to
 * frames_resolve, with a note in `unknown`. It changes nothing else. */
void frames_scan(const Constants *constants, const Type *type, Cursor in, uint64_t count, Buffer *sites,
                 Buffer *unknown);

/* Fills in those sites, and empties `unknown`. */
void frames_resolve(Constants *constants, Buffer *sites, Buffer *unknown);
