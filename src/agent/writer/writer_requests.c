/* What other threads ask of the writer, and how long they wait for it. */
#include "agent/writer/writer_state.h"
#include "os/clock.h"

/* Returns whether the thread has answered. */
static bool ask_for_flush(Writer *writer, uint64_t timeout) {
    uint64_t request = ++writer->flushes_asked;
    wake_event_signal(&writer->buffers.writer_wake);
    for (uint64_t before = writer->batches; writer->flushes_done < request;) {
        if (!wake_event_wait(&writer->flushed, clock_now() + timeout) && writer->batches == before) {
            break;
        }
        before = writer->batches;
    }
    return writer->flushes_done >= request;
}

/* Returns the offer that was standing. */
static const RecordingConfig *set_offer(Writer *writer, const RecordingConfig *offer) {
    pthread_mutex_lock(&writer->report_lock);
    const RecordingConfig *standing = writer->offer;
    writer->offer = offer;
    pthread_mutex_unlock(&writer->report_lock);
    return standing;
}

bool writer_reassign(Writer *writer, const RecordingConfig *config, uint64_t timeout, Error *error) {
    set_offer(writer, config);
    bool answered = ask_for_flush(writer, timeout);
    return !set_offer(writer, NULL) || fail(error, answered ? "'memlimit' or the disk has no room for more"
                                                            : "the writer thread does not answer");
}

static JdkImport *set_guest(Writer *writer, JdkImport *guest) {
    pthread_mutex_lock(&writer->report_lock);
    JdkImport *waiting = writer->guest;
    writer->guest = guest;
    pthread_mutex_unlock(&writer->report_lock);
    return waiting;
}

bool writer_take_guest(Writer *writer, JdkImport *guest, uint64_t timeout, Error *error) {
    set_guest(writer, guest);
    ask_for_flush(writer, timeout);
    JdkImport *refused = set_guest(writer, NULL);
    jdk_import_free(refused);
    spool_wait(writer->spool, timeout, &(Error){""});
    return !refused || fail(error, "the disk does not keep up");
}

void writer_flush(Writer *writer, bool for_dump, uint64_t timeout, WriterReport *report) {
    writer->dump_asked = for_dump;
    bool answered = ask_for_flush(writer, timeout);
    pthread_mutex_lock(&writer->report_lock);
    *report = writer->report;
    pthread_mutex_unlock(&writer->report_lock);
    if (spool_wait(writer->spool, timeout, &report->trouble) && !answered) {
        error_set(&report->trouble, "the writer thread does not answer");
    }
}
