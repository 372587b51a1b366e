#include "base/log.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/unicode.h"

/* Global, so that any function can log without being handed a logger. */
static struct {
    _Atomic LogLevel threshold;
    atomic_int destination;
    int file; /* once open it keeps its number, so that a late message can't go to an unrelated file */
    atomic_bool may_drop;
    atomic_uint dropped;
} logger = {.threshold = LOG_INFO, .destination = STDERR_FILENO, .file = -1};

void log_never_block(void) {
    logger.may_drop = true;
}

static bool has_room(void) {
    enum { TIMEOUT_MS = 100 };
    return !logger.may_drop ||
           poll(&(struct pollfd){logger.destination, POLLOUT, 0}, 1, logger.dropped ? 0 : TIMEOUT_MS) != 0;
}

bool log_configure(const char *path, LogLevel least, Error *error) {
    logger.threshold = least;
    if (!*path) {
        logger.destination = STDERR_FILENO;
        return true;
    }
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0666);
    if (fd < 0) {
        return fail(error, "cannot write the log %s: %m", path);
    }
    if (logger.file < 0) {
        logger.file = fd;
    } else {
        dup3(fd, logger.file, O_CLOEXEC);
        close(fd);
    }
    logger.destination = logger.file;
    return true;
}

void log_message(LogLevel level, const char *format, ...) {
    if (level < logger.threshold) {
        return;
    }
    if (!has_room()) {
        logger.dropped++;
        return;
    }
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    Buffer line = {0};
    unsigned missed = atomic_exchange(&logger.dropped, 0);
    if (missed) {
        buffer_printf(&line, "jplumb: warning: the log was full; messages dropped: %u\n", missed);
    }
    buffer_printf(&line, "jplumb: %s", level == LOG_WARN ? "warning: " : "");
    unicode_append_printable(&line, text_of(text));
    buffer_append_byte(&line, '\n');
    Text whole = line.failed ? text_of("jplumb: out of memory, even for this message\n") : buffer_text(&line);
    ssize_t written = write(logger.destination, whole.data, whole.size);
    (void)written; /* there is nowhere left to complain */
    buffer_free(&line);
}
