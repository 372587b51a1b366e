/* Reads collapsed stacks: lines such as `main;work;sleep 12`. */
#pragma once

#include "base/stream.h"
#include "profile/profile.h"

bool folded_read(Profile *profile, Stream *stream, Error *error);
