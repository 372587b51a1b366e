/* Keeps the live file under its name, whatever others do to it. For the thread that appends. */
#pragma once

#include "agent/store/store.h"

/* A file that was deleted or replaced is saved under its name again. So is one with limits that was moved; one
 * without is followed. One that was truncated or overwritten is lost, and begins again with the next chunk. */
void restore_if_needed(Store *store);
