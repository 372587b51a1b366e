#include "push/origin.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/quantity.h"
#include "jfr/row.h"

/* How long after the end of one of the JDK's chunks jfrsync may copy it. */
enum { LONGEST_COPY_DELAY_MS = 60000 };

typedef struct {
    uint64_t start_time, pid, instance;
} ProcessIdentity;

static ProcessIdentity process_in(const Chunk *chunk, bool is_ours) {
    const Type *information = types_named(&chunk->types, "jdk.JVMInformation");
    const Type *setting = is_ours ? types_named(&chunk->types, "jdk.ActiveSetting") : NULL;
    ProcessIdentity process = {0};
    Buffer name = {0}, value = {0};
    EventRecord event;
    Row row;
    for (Cursor records = chunk->records; information && chunk_next_event(chunk, &records, &event);) {
        if (event.type == information && row_read(&row, chunk, information, &event.body)) {
            process.start_time = row_named(&row, "jvmStartTime");
            process.pid = row_named(&row, "pid");
        } else if (event.type == setting && row_read(&row, chunk, setting, &event.body)) {
            buffer_clear(&name);
            row_text(&row, row_find(&row, "name"), &name);
            if (text_is(buffer_text(&name), "instance")) {
                buffer_clear(&value);
                row_text(&row, row_find(&row, "value"), &value);
                process.instance = hash_bytes(buffer_text(&value).data, value.size);
            }
        }
    }
    buffer_free(&name);
    buffer_free(&value);
    return process;
}

void origin_read(ChunkOrigin *origin, const Chunk *chunk) {
    const ChunkHeader *header = &chunk->header;
    bool is_ours = chunk_is_ours(chunk);
    ProcessIdentity process = process_in(chunk, is_ours);
    uint64_t start = header->start_time / MILLISECOND,
             end = (header->start_time + header->duration) / MILLISECOND;

    /* A chunk from jfrsync has another start time for the JVM, and can reach back into the file before. So it
     * shares the label and the period of our chunk before it. */
    if (origin->is_ours && !is_ours && (!process.pid || process.pid == origin->pid) && start <= origin->end &&
        end + LONGEST_COPY_DELAY_MS >= origin->start) {
        return;
    }
    if (process.start_time) {
        origin->pid = process.pid;
        origin->jvm = hash_word(hash_word(hash_word(0, process.start_time), process.pid), process.instance);
    } else if (!*origin->label) { /* a file that does not name its JVM counts as one of its own */
        origin->jvm = hash_word(hash_word(0, header->start_time), header->start_ticks);
    }
    snprintf(origin->label, sizeof origin->label, "%" PRIu64 "-%016" PRIx64, origin->pid, origin->jvm);
    origin->start = start;
    origin->end = end > start ? end : start;
    origin->is_ours = is_ours;
}
