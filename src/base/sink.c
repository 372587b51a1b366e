#include "base/sink.h"

#include <errno.h>
#include <unistd.h>

#include "base/libc.h"

void sink_flush(Sink *sink) {
    if (!*sink->error.text && sink->text.failed) {
        error_set(&sink->error, "out of memory");
    } else if (!*sink->error.text && sink->text.size) {
        sink->write(sink->target, buffer_text(&sink->text), &sink->error);
    }
    buffer_clear(&sink->text);
}

void sink_write(Sink *sink, Text text) {
    sink_flush(sink);
    if (!*sink->error.text && text.size) {
        sink->write(sink->target, text, &sink->error);
    }
}

bool sink_finish(Sink *sink, Error *error) {
    sink_flush(sink);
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
