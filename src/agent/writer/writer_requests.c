/* What other threads ask of the writer, and how long they wait for it. */
#include "agent/writer/writer_state.h"
#include "os/clock.h"

/* A writer that runs but flushes nothing, as while it reads symbols on busy cores, gets so many more timeouts.
 */
enum { MOST_EXTENSIONS = 4 };

/* 0 if it is unknown. */
static uint64_t cpu_time_of(const Writer *writer) {
    clockid_t clock;
    return pthread_getcpuclockid(writer->thread, &clock) == 0 ? clock_read(clock) : 0;
}

/* Returns whether the thread has answered. */
static bool ask_for_flush(Writer *writer, uint64_t timeout) {
    uint64_t request = ++writer->flushes_asked;
    wake_event_signal(&writer->buffers.writer_wake);
    for (int extensions = 0; writer->flushes_done < request;) {
        uint64_t batches = writer->batches, cpu = cpu_time_of(writer);
        if (!wake_event_wait(&writer->flushed, clock_now() + timeout) && writer->batches == batches &&
            (cpu_time_of(writer) == cpu || extensions++ == MOST_EXTENSIONS)) {
            break;
        }
    }
    return writer->flushes_done >= request;
}

/* Returns the one that was pending. */
static const RecordingConfig *swap_config(Writer *writer, const RecordingConfig *config) {
    pthread_mutex_lock(&writer->report_lock);
    const RecordingConfig *pending = writer->pending_config;
    writer->pending_config = config;
    pthread_mutex_unlock(&writer->report_lock);
    return pending;
}

bool writer_reconfigure(Writer *writer, const RecordingConfig *config, uint64_t timeout, Error *error) {
    swap_config(writer, config);
    bool answered = ask_for_flush(writer, timeout);
    return !swap_config(writer, NULL) ||
           fail(error, answered ? "cannot add kinds: 'memlimit' is too low, or the disk is behind"
                                : "the writer thread does not answer");
}

static ChunkImport *swap_import(Writer *writer, ChunkImport *import) {
    pthread_mutex_lock(&writer->report_lock);
    ChunkImport *pending = writer->pending_import;
    writer->pending_import = import;
    pthread_mutex_unlock(&writer->report_lock);
    return pending;
}

bool writer_import(Writer *writer, ChunkImport *import, uint64_t timeout, Error *error) {
    swap_import(writer, import);
    ask_for_flush(writer, timeout);
    ChunkImport *refused = swap_import(writer, NULL);
    if (refused) {
        refused->free(refused, NULL);
    }
    spool_wait(writer->spool, timeout, &(Error){""});
    return !refused || fail(error, "the disk does not keep up");
}

void writer_flush(Writer *writer, bool for_dump, uint64_t timeout, WriterReport *report) {
    writer->dump_asked = for_dump;
    bool answered = ask_for_flush(writer, timeout);
    pthread_mutex_lock(&writer->report_lock);
    *report = writer->report;
    pthread_mutex_unlock(&writer->report_lock);
    if (spool_wait(writer->spool, timeout, &report->write_error) && !answered) {
        error_set(&report->write_error, "the writer thread does not answer");
    }
}
