#include "base/message.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void message_set(Message *message, const char *format, ...) {
    int cause = errno;
    Message fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    *message = fresh;
    errno = cause;
}
