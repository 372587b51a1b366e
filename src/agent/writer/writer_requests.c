/* What other threads ask of the writer, and how long they wait for it. */
#include "agent/writer/writer_state.h"
#include "os/clock.h"

/* Returns whether the thread has answered. */
static bool ask_for_flush(Writer *writer, uint64_t patience) {
    uint64_t request = ++writer->flushes_asked;
    bell_ring(&writer->inbox.writer_bell);
    for (uint64_t before = writer->batches; writer->flushes_done < request;) {
        if (!bell_wait(&writer->flushed, clock_now() + patience) && writer->batches == before) {
            break;
        }
        before = writer->batches;
    }
    return writer->flushes_done >= request;
}

/* Returns the offer that was standing. */
static const Assignment *set_offer(Writer *writer, const Assignment *offer) {
    pthread_mutex_lock(&writer->report_lock);
    const Assignment *standing = writer->offer;
    writer->offer = offer;
    pthread_mutex_unlock(&writer->report_lock);
    return standing;
}

bool writer_reassign(Writer *writer, const Assignment *assignment, uint64_t patience, Error *error) {
    set_offer(writer, assignment);
    bool answered = ask_for_flush(writer, patience);
    return !set_offer(writer, NULL) || fail(error, answered ? "'memlimit' or the disk has no room for more"
                                                            : "the writer thread does not answer");
}

static Guest *set_guest(Writer *writer, Guest *guest) {
    pthread_mutex_lock(&writer->report_lock);
    Guest *waiting = writer->guest;
    writer->guest = guest;
    pthread_mutex_unlock(&writer->report_lock);
    return waiting;
}

bool writer_take_guest(Writer *writer, Guest *guest, uint64_t patience, Error *error) {
    set_guest(writer, guest);
    ask_for_flush(writer, patience);
    Guest *refused = set_guest(writer, NULL);
    guest_free(refused);
    spool_wait(writer->spool, patience, &(Error){""});
    return !refused || fail(error, "the disk does not keep up");
}

void writer_flush(Writer *writer, bool for_dump, uint64_t patience, WriterReport *report) {
    writer->dump_asked = for_dump;
    bool answered = ask_for_flush(writer, patience);
    pthread_mutex_lock(&writer->report_lock);
    *report = writer->report;
    pthread_mutex_unlock(&writer->report_lock);
    if (spool_wait(writer->spool, patience, &report->trouble) && !answered) {
        error_set(&report->trouble, "the writer thread does not answer");
    }
}
