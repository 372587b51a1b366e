#include "agent/writer/spool.h"

#include "base/log.h"
#include "base/memory.h"
#include "os/clock.h"
#include "os/thread.h"
#include "os/wake_event.h"

#define RETRY_DELAY (250 * MILLISECOND)
#define TIMEOUT (3 * SECOND)
#define QUIET_TIME (3600 * SECOND) /* between warnings, so that a nearly full disk does not flood the log */

struct Spool {
    Store *store;
    size_t capacity;
    pthread_t thread;
    WakeEvent work, progress;
    atomic_uint users;
    uint64_t quiet_until;

    pthread_mutex_t lock; /* for the rest; never held over I/O */
    Batch *first, *last;
    size_t bytes;
    uint64_t added, written;
    bool finishing, stall_reported;
    Error write_error; /* empty while writes succeed */
};

static size_t bytes_of(const Batch *batch) {
    return sizeof *batch + batch->flush.records.capacity;
}

static void free_batch(Batch *batch) {
    buffer_free(&batch->flush.records);
    if (batch->import) {
        batch->import->free(batch->import, NULL);
    }
    memory_free(batch, sizeof *batch);
}

static void release(Spool *spool) {
    if (--spool->users > 0) {
        return;
    }
    for (Batch *next; spool->first; spool->first = next) {
        next = spool->first->next;
        free_batch(spool->first);
    }
    store_release(spool->store);
    pthread_mutex_destroy(&spool->lock);
    memory_free(spool, sizeof *spool);
}

static bool write_first(Spool *spool, Batch *batch) {
    Error error = {""};
    bool written = store_append(spool->store, &batch->flush, batch->begins_file, &error);
    if (written && batch->import) {
        batch->import->copy(batch->import, spool->store);
    }
    pthread_mutex_lock(&spool->lock);
    bool is_new_failure = !written && !*spool->write_error.text;
    spool->write_error = error;
    if (written) {
        spool->first = batch->next;
        spool->bytes -= bytes_of(batch);
        spool->written++;
    }
    pthread_mutex_unlock(&spool->lock);
    wake_event_signal(&spool->progress);
    if (is_new_failure && clock_now() > spool->quiet_until) {
        spool->quiet_until = clock_now() + QUIET_TIME;
        log_message(LOG_WARN, "%s; recording continues once that is fixed, and lost samples are counted",
                    error.text);
    }
    if (written) {
        free_batch(batch);
    }
    return written;
}

/* The ledger's sum over all queued batches. Needs the lock. */
static LedgerPeriod sum_of_queue(const Spool *spool) {
    LedgerPeriod sum = {.start_ticks = spool->first ? spool->first->period.start_ticks : 0};
    for (const Batch *batch = spool->first; batch; batch = batch->next) {
        sum.end_ticks = batch->period.end_ticks;
        sum.interval = batch->period.interval;
        sample_ledger_add(&sum.ledger, &batch->period.ledger);
        kind_ledgers_add(&sum.kind_ledgers, &batch->period.kind_ledgers);
    }
    return sum;
}

/* Batches that could not be written are counted as lost, in the space that every file reserves for that. */
static void end_file(Spool *spool) {
    pthread_mutex_lock(&spool->lock);
    LedgerPeriod unwritten = sum_of_queue(spool);
    pthread_mutex_unlock(&spool->lock);
    Flush last = {.end_ticks = unwritten.end_ticks};
    sample_ledger_lose_recorded(&unwritten.ledger, LOSS_DISK);
    kind_ledgers_lose(&unwritten.kind_ledgers, &unwritten.kind_ledgers, LOSS_DISK);
    ledger_write_period(&unwritten, &last.records);
    last.checkpoint = last.records.size;
    pools_write_checkpoint(&(Pools){0}, last.end_ticks, &last.records);
    store_finish(spool->store, unwritten.end_ticks && !last.records.failed ? &last : NULL);
    buffer_free(&last.records);
}

static void *run(void *argument) {
    Spool *spool = argument;
    for (;;) {
        pthread_mutex_lock(&spool->lock);
        Batch *batch = spool->first;
        bool finishing = spool->finishing;
        pthread_mutex_unlock(&spool->lock);
        if (batch && write_first(spool, batch)) {
            continue;
        }
        if (finishing) {
            break;
        }
        wake_event_wait(&spool->work, clock_now() + (batch ? RETRY_DELAY : 3600 * SECOND));
    }
    end_file(spool);
    release(spool);
    return NULL;
}

Spool *spool_start(Store *store, size_t capacity, Error *error) {
    Spool *spool = memory_allocate(sizeof *spool);
    if (!spool) {
        error_set(error, "out of memory");
        return NULL;
    }
    spool->store = store_share(store);
    spool->capacity = capacity;
    spool->users = 2;
    pthread_mutex_init(&spool->lock, NULL);
    if (!thread_start(&spool->thread, "jplumb disk", run, spool, error)) {
        spool->users = 1;
        release(spool);
        return NULL;
    }
    return spool;
}

bool spool_add(Spool *spool, const Batch *batch) {
    Batch *copy = memory_allocate(sizeof *copy);
    if (!copy) {
        return false;
    }
    *copy = *batch;
    pthread_mutex_lock(&spool->lock);
    *(spool->first ? &spool->last->next : &spool->first) = copy;
    spool->last = copy;
    spool->bytes += bytes_of(copy);
    spool->added++;
    pthread_mutex_unlock(&spool->lock);
    wake_event_signal(&spool->work);
    return true;
}

SpoolLevel spool_level(Spool *spool) {
    pthread_mutex_lock(&spool->lock);
    bool full = spool->bytes >= spool->capacity;
    SpoolLevel level = full ? SPOOL_FULL : 2 * spool->bytes >= spool->capacity ? SPOOL_HALF_FULL : SPOOL_LOW;
    bool stalled = full && !*spool->write_error.text && !spool->stall_reported;
    spool->stall_reported |= stalled;
    pthread_mutex_unlock(&spool->lock);
    if (stalled) {
        log_message(LOG_WARN,
                    "the disk does not keep up; samples are dropped until it does, and counted as lost");
    }
    return level;
}

bool spool_has_room_for_import(Spool *spool) {
    enum { MOST_IMPORTS = 2 };
    size_t imports = 0;
    pthread_mutex_lock(&spool->lock);
    for (const Batch *batch = spool->first; batch; batch = batch->next) {
        imports += batch->import != NULL;
    }
    pthread_mutex_unlock(&spool->lock);
    return imports < MOST_IMPORTS;
}

bool spool_wait(Spool *spool, uint64_t timeout, Error *error) {
    pthread_mutex_lock(&spool->lock);
    uint64_t wanted = spool->added;
    wake_event_signal(&spool->work);
    for (uint64_t deadline = clock_now() + timeout; spool->written < wanted && clock_now() < deadline;) {
        uint64_t before = spool->written;
        pthread_mutex_unlock(&spool->lock);
        wake_event_wait(&spool->progress, deadline);
        pthread_mutex_lock(&spool->lock);
        deadline = spool->written > before ? clock_now() + timeout : deadline;
    }
    bool written = spool->written >= wanted;
    if (!written) {
        error_set(error, "%s", *spool->write_error.text ? spool->write_error.text : "the disk does not answer");
    }
    pthread_mutex_unlock(&spool->lock);
    return written;
}

static uint64_t written_so_far(Spool *spool) {
    pthread_mutex_lock(&spool->lock);
    uint64_t written = spool->written;
    pthread_mutex_unlock(&spool->lock);
    return written;
}

bool spool_finish(Spool *spool, LedgerPeriod *total, Error *write_error) {
    pthread_mutex_lock(&spool->lock);
    spool->finishing = true;
    pthread_mutex_unlock(&spool->lock);
    wake_event_signal(&spool->work);
    bool ended = false;
    for (uint64_t before = UINT64_MAX, now; !ended && (now = written_so_far(spool)) != before; before = now) {
        ended = thread_join_by(spool->thread, clock_now() + TIMEOUT);
    }
    if (!ended) {
        pthread_detach(spool->thread);
    }
    pthread_mutex_lock(&spool->lock);
    LedgerPeriod unwritten = sum_of_queue(spool);
    error_set(write_error, "%s", ended ? spool->write_error.text : "the disk does not answer");
    pthread_mutex_unlock(&spool->lock);
    total->ledger.recorded -= unwritten.ledger.recorded;
    total->ledger.lost[LOSS_DISK] += unwritten.ledger.recorded;
    kind_ledgers_lose(&total->kind_ledgers, &unwritten.kind_ledgers, LOSS_DISK);
    release(spool);
    return ended;
}
