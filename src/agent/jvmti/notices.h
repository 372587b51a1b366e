/* A notice is a warning about a request, such as that a method can't be traced. It can arise on an
 * application's thread, which must not block on the log, so it is queued here. Any thread may call. */
#pragma once

#include "agent/classfile/classfile.h"
#include "base/message.h"

/* Queues one. Only the first 20 are kept, and a further line says so. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

void notice_skipped(const MethodInfo *method, const char *reason);

/* As in java.lang.String.length()I. The name and the descriptor can be empty. */
Message method_display_name(const MethodInfo *method);

/* Logs those that are new. */
void notices_log(void);

/* Puts a line for each notice before the reply to a command, and empties the queue. */
void notices_prepend_to_reply(Buffer *reply);
