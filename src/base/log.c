#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/unicode.h"

static _Atomic LogLevel threshold = LOG_INFO;
static atomic_int destination = STDERR_FILENO;
static int log_file = -1; /* once open it keeps its number, so that a late message reaches no stranger's file */

static atomic_bool may_drop;
static atomic_uint dropped;

void log_never_block(void) {
    may_drop = true;
}

static bool has_room(void) {
    enum { TIMEOUT_MS = 100 };
    return !may_drop || poll(&(struct pollfd){destination, POLLOUT, 0}, 1, dropped ? 0 : TIMEOUT_MS) != 0;
}

bool log_configure(const char *path, LogLevel least, Error *error) {
    threshold = least;
    if (!*path) {
        destination = STDERR_FILENO;
        return true;
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    if (fd < 0) {
        return fail(error, "cannot write the log %s: %m", path);
    }
    if (log_file < 0) {
        log_file = fd;
    } else {
        dup3(fd, log_file, O_CLOEXEC);
        close(fd);
    }
    destination = log_file;
    return true;
}

void log_message(LogLevel level, const char *format, ...) {
    if (level < threshold) {
        return;
    }
    if (!has_room()) {
        dropped++;
        return;
    }
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    Buffer line = {0};
    unsigned missed = atomic_exchange(&dropped, 0);
    if (missed) {
        buffer_printf(&line, "jplumb: warning: the log was full; messages dropped: %u\n", missed);
    }
    buffer_printf(&line, "jplumb: %s", level == LOG_WARN ? "warning: " : "");
    unicode_append_printable(&line, text_of(text));
    buffer_append_byte(&line, '\n');
    Text whole = line.failed ? text_of("jplumb: out of memory, even for this message\n") : buffer_text(&line);
    ssize_t written = write(destination, whole.data, whole.size);
    (void)written; /* there is nowhere left to complain */
    buffer_free(&line);
}
