/* Keeps the live file under its name, whatever others do to it. For the thread that appends. */
#pragma once

#include "agent/store/store.h"

/* A file that was deleted or replaced is saved under its name again. If it was moved, the recording goes on
 * under the new name, unless that takes it out of the reach of its limits: then it is saved again too. A file
 * that was truncated or overwritten is lost, and begins again with the next chunk. */
void restore_if_needed(Store *store);
