/* Changes to the file that is being appended to, which the store's parts share. For the thread that appends. */
#pragma once

#include "agent/store/store.h"

/* Lets dumps see all that the live file holds now. */
void store_update_extent(Store *store);

/* Makes another file the live one, and closes the last. */
void store_switch_file(Store *store, ChunkFile file, const char *path);

/* Takes the locks that tell other processes to leave a file alone. Call it before the file has its name. */
void store_lock_file(int fd);
