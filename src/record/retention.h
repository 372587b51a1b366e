/* Keeps a store within `maxage` and `maxsize`. For the thread that appends. */
#pragma once

#include "record/store.h"

/* Discards old data, so that `incoming` more bytes fit at the time `ticks`. */
bool retention_make_room(Store *store, uint64_t incoming, uint64_t ticks, Error *error);

/* Notes that the live file is finished. */
void retention_add_past(Store *store);

/* Notes that a new file has taken a name, as happens with %n{MAX}. */
void retention_note_replaced(Store *store, const char *path);

void retention_forget_past(Store *store);
