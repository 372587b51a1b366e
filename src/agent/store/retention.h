/* Keeps a store, and the other files that its name stands for, within `maxage` and `maxsize`. For the thread
 * that appends. */
#pragma once

#include "agent/store/store.h"

/* Discards old data, so that `incoming` more bytes fit at the time `ticks`. It never holds an append back. */
void retention_make_room(Store *store, uint64_t incoming, uint64_t ticks);
