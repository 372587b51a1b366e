/* Warnings about what was asked for, such as a method that can't be traced. They can arise on an application's
 * thread, where a log must not block, so they wait here. Any thread may call. */
#pragma once

#include "agent/classfile/classfile.h"
#include "base/message.h"

/* Of very many, only the first are kept, and a line says so. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

void notice_skipped(const MethodInfo *method, const char *reason);

/* As in java.lang.String.length()I. The last parts can be empty. */
Message method_display_name(const MethodInfo *method);

/* Logs those that are new. */
void notices_log(void);

/* Puts a line for each before the reply to a command, and forgets them. */
void notices_prepend_to_reply(Buffer *reply);
