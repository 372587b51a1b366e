/* Messages for people, one line each, on standard error or in a file. Not for signal handlers. */
#pragma once

#include "base/error.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR, LOG_NONE } LogLevel;

/* An empty path means standard error. */
bool log_configure(const char *path, LogLevel least, Error *error);

/* From now on, a message is dropped if the log is a pipe that stays full. The next one that fits says how many
 * were dropped. */
void log_never_block(void);

void log_message(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));
