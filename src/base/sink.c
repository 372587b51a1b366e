#include "base/sink.h"

#include <errno.h>
#include <unistd.h>

#include "base/libc.h"

enum { BLOCK = 128 * 1024 };

static void write_out(Sink *sink) {
    if (!*sink->error.text && sink->text.failed) {
        error_set(&sink->error, "out of memory");
    } else if (!*sink->error.text && sink->text.size) {
        sink->write(sink->target, buffer_text(&sink->text), &sink->error);
    }
    buffer_clear(&sink->text);
}

void sink_spill(Sink *sink) {
    if (sink->text.size >= BLOCK) {
        write_out(sink);
    }
}

bool sink_finish(Sink *sink, Error *error) {
    write_out(sink);
    buffer_free(&sink->text);
    return !*sink->error.text || fail(error, "%s", sink->error.text);
}

bool sink_write_to_descriptor(void *target, Text bytes, Error *error) {
    while (bytes.size) {
        ssize_t count = TEMP_FAILURE_RETRY(write(*(int *)target, bytes.data, bytes.size));
        if (count < 0) {
            return fail(error, "%m");
        }
        bytes = text_after(bytes, (size_t)count);
    }
    return true;
}
