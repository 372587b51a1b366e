#include "agent/jvmti/notices.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/message.h"
#include "base/unicode.h"
#include "os/channel.h"

enum { MOST_NOTICES = 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Interner notices;
static uint32_t logged;

void notice(const char *format, ...) {
    Message text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    interner_add_text(
        &notices,
        text_of(interner_count(&notices) < MOST_NOTICES ? text.text : "there are more such warnings"));
    pthread_mutex_unlock(&lock);
}

Message method_display_name(const MethodInfo *method) {
    Message name;
    message_set(&name, "%.*s%s%.*s%.*s", (int)method->class_name.size, method->class_name.data,
                method->name.size ? "." : "", (int)method->name.size, method->name.data,
                (int)method->descriptor.size, method->descriptor.data);
    for (char *at = name.text; *at && *at != '('; at++) {
        *at = (char)(*at == '/' ? '.' : *at);
    }
    return name;
}

void notice_skipped(const MethodInfo *method, const char *reason) {
    notice("%s is skipped: %s", method_display_name(method).text, reason);
}

void notices_log(void) {
    for (Message next;;) {
        pthread_mutex_lock(&lock);
        Text text = logged < interner_count(&notices) ? interner_get(&notices, ++logged) : text_of("");
        message_set(&next, "%.*s", (int)text.size, text.data);
        pthread_mutex_unlock(&lock);
        if (!text.size) {
            return;
        }
        log_message(LOG_WARN, "%s", next.text);
    }
}

void notices_prepend_to_reply(Buffer *reply) {
    Buffer whole = {0};
    pthread_mutex_lock(&lock);
    for (uint32_t number = 1; number <= interner_count(&notices); number++) {
        buffer_printf(&whole, CHANNEL_WARNING);
        unicode_append_printable(&whole, interner_get(&notices, number));
        buffer_printf(&whole, "\n");
    }
    interner_free(&notices);
    logged = 0;
    pthread_mutex_unlock(&lock);
    buffer_append_text(&whole, buffer_text(reply));
    buffer_printf(&whole, "%s", "");
    buffer_free(reply);
    *reply = whole;
}
