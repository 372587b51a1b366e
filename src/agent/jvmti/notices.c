#include "agent/jvmti/notices.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "base/message.h"
#include "base/unicode.h"
#include "os/channel.h"

enum { MOST_NOTICES = 20 };

/* Global, because notices come from the JVM's callbacks, which take no argument and can outlive a recording. */
static struct {
    pthread_mutex_t lock;
    Interner notices;
    uint32_t logged; /* how many of them */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

void notice(const char *format, ...) {
    Message text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text.text, sizeof text.text, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&process.lock);
    interner_add_text(
        &process.notices,
        text_of(interner_count(&process.notices) < MOST_NOTICES ? text.text : "further warnings are left out"));
    pthread_mutex_unlock(&process.lock);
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
        pthread_mutex_lock(&process.lock);
        Text text = process.logged < interner_count(&process.notices)
                        ? interner_get(&process.notices, ++process.logged)
                        : text_of("");
        message_set(&next, "%.*s", (int)text.size, text.data);
        pthread_mutex_unlock(&process.lock);
        if (!text.size) {
            return;
        }
        log_message(LOG_WARN, "%s", next.text);
    }
}

void notices_prepend_to_reply(Buffer *reply) {
    Buffer whole = {0};
    pthread_mutex_lock(&process.lock);
    for (uint32_t number = 1; number <= interner_count(&process.notices); number++) {
        buffer_printf(&whole, CHANNEL_WARNING);
        unicode_append_printable(&whole, interner_get(&process.notices, number));
        buffer_printf(&whole, "\n");
    }
    interner_free(&process.notices);
    process.logged = 0;
    pthread_mutex_unlock(&process.lock);
    buffer_append_text(&whole, buffer_text(reply));
    buffer_printf(&whole, "%s", "");
    buffer_free(reply);
    *reply = whole;
}
