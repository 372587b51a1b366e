/* Keeps a store, and the other files that its name pattern matches, within `maxage` and `maxsize`. For the
 * thread that appends. */
#pragma once

#include "agent/store/store.h"

/* Discards old data, so that `incoming` more bytes fit at the time `ticks`. If that fails, the append still
 * goes ahead. */
void retention_make_room(Store *store, uint64_t incoming, uint64_t ticks);
