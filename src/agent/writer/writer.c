#include "agent/writer/writer.h"

#include "agent/buffer/memory_shares.h"
#include "agent/writer/writer_state.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "jfr/wire.h"
#include "os/clock.h"
#include "os/scheduler.h"
#include "os/thread.h"

/* A class can be unloaded between a sample and its naming, so the rings are not left for long. */
#define DRAIN_PERIOD (20 * MILLISECOND)
#define FLUSH_PERIOD SECOND

enum { MOST_PASSES_TO_CATCH_UP = 8 };

static uint64_t ticks_now(const Writer *writer) {
    return clock_now() - writer->resume->origin;
}

static bool is_shedding(const Writer *writer) {
    return writer->backlog == SPOOL_FULL;
}

/* They shrink when other JVMs come to share `maxsize`. */
static void set_limits(Writer *writer) {
    writer->chunk_limit = store_chunk_size(writer->resume->store, writer->options->chunk_size);
    writer->batch_limit = MIN(share_of(writer->options, SHARE_BATCH) / 2, writer->chunk_limit);
}

static void begin_batch(Writer *writer, uint64_t ticks, bool begins_chunk, bool begins_file) {
    writer->batch =
        (Batch){.flush = {.start_ticks = ticks, .begins_chunk = begins_chunk}, .begins_file = begins_file};
    set_limits(writer);
    writer->flush_due = ticks + FLUSH_PERIOD;
    writer->code.listings.ticks = ticks;
    if (begins_chunk) {
        uint64_t chunk_time = store_chunk_time(writer->resume->store, writer->options->chunk_time);
        writer->chunk_size = 0;
        writer->chunk_due = ticks + chunk_time;
        pools_begin_chunk(&writer->names.pools);
        code_capture_forget(&writer->code);
        context_write_settings(&writer->batch.flush.records, ticks, writer->options, &writer->config.kinds,
                               writer->jvm, writer->config.engine);
    }
}

static bool seal_batch(Writer *writer, uint64_t ticks, bool ends_chunk) {
    Batch *batch = &writer->batch;
    Buffer *records = &batch->flush.records;
    batch->flush.end_ticks = ticks;
    batch->period = (LedgerPeriod){.start_ticks = batch->flush.start_ticks, .end_ticks = ticks};
    code_capture_flush(&writer->code, records);
    context_write_load(records, ticks, &writer->load);
    ledger_write(&writer->ledger, ends_chunk, &batch->period, records);
    batch->flush.checkpoint = records->size;
    pools_write_checkpoint(&writer->names.pools, ticks, records);
    writer->chunk_size += records->size;
    return !records->failed;
}

static size_t batch_size(const Writer *writer) {
    return writer->batch.flush.records.size + writer->code.listings.events.size +
           pools_pending_bytes(&writer->names.pools);
}

/* False if memory ran out. The loss is then counted in the next one. */
static bool flush(Writer *writer, bool ends_file, bool last) {
    uint64_t ticks = ticks_now(writer);
    uint64_t loop = writer->options->loop;
    bool ends_chunk = ends_file || ticks >= writer->chunk_due || writer->resume->store->awaits_chunk ||
                      writer->chunk_size + batch_size(writer) >= writer->chunk_limit;
    bool queued = seal_batch(writer, ticks, ends_chunk || last) && spool_add(writer->spool, &writer->batch);
    if (queued) {
        ledger_commit(&writer->ledger, &writer->batch.period);
        sample_ledger_add(&writer->sealed.ledger, &writer->batch.period.ledger);
        kind_ledgers_add(&writer->sealed.kind_ledgers, &writer->batch.period.kind_ledgers);
        begin_batch(writer, ticks, ends_chunk, ends_file);
    } else {
        /* Constants were lost with it, so the chunk can't go on. */
        buffer_free(&writer->batch.flush.records);
        if (writer->batch.guest) {
            log_message(LOG_WARN, "some events of the JDK's recorder are missing: out of memory");
            jdk_import_free(writer->batch.guest);
        }
        ledger_write_off(&writer->ledger, LOSS_MEMORY);
        names_forget(&writer->names);
        begin_batch(writer, ticks, true, ends_file || writer->batch.begins_file);
    }
    writer->batches++;
    writer->file_due += ends_file ? ((ticks - writer->file_due) / loop + 1) * loop : 0;
    writer->backlog = spool_level(writer->spool);
    libraries_rest(&writer->names.libraries);
    return queued;
}

static uint64_t thread_key(Writer *writer, const Sample *sample, uint32_t slot) {
    if (!sample->tid || slot != sample->slot) {
        return ledger_mounted_key(&writer->ledger, slot, &sample->mounted);
    }
    const MountedThread *mounted = slot == OTHER_THREADS ? &sample->mounted : &(MountedThread){0};
    return ledger_unslotted_key(&writer->ledger, sample->tid, mounted, sample->os_name);
}

/* No reader knows a weight, so a sample that stands for several is repeated, an interval earlier each time. */
static void consume(void *argument, const void *record) {
    Writer *writer = argument;
    const Sample *sample = record;
    uint32_t number = sample->slot ? sample->slot : ledger_find_thread(&writer->ledger, sample->tid);
    ThreadSlot *slot = &writer->buffers.threads.slots[number];
    uint64_t stack = 0, thread = 0;
    bool auditable = false;
    slot->sampled = true;
    for (uint64_t left = sample->weight; left-- > 0;) {
        if (is_shedding(writer)) {
            slot->ledger.lost[LOSS_DISK] += left + 1;
            return;
        }
        if (!stack) {
            stack = names_stack(&writer->names, sample->frames, sample->frame_count, sample->truncated);
            thread = thread_key(writer, sample, number);
            /* In a stack with holes, an audit can't tell which frames are the compiled method's. */
            auditable = sample->position.nmethod && !writer->names.lacks_a_name;
            if (auditable) {
                code_capture_weigh(&writer->code, sample->position, (uint32_t)left + 1);
            }
        }
        uint64_t ticks = sample->time - writer->resume->origin;
        ticks -= MIN(left * writer->ledger.interval, ticks);
        Buffer *out = &writer->batch.flush.records;
        if (sample->position.nmethod) {
            code_capture_write_position(sample->position, auditable, ticks, out);
        }
        wire_event(out, TYPE_EXECUTION_SAMPLE, 4, (uint64_t[]){ticks, thread, stack, STATE_DEFAULT_KEY});
        slot->ledger.recorded++;
        if (batch_size(writer) >= writer->batch_limit) {
            flush(writer, false, false);
            stack = 0;
        }
    }
}

static bool make_room(void *argument, bool is_urgent) {
    Writer *writer = argument;
    if (!is_shedding(writer) && batch_size(writer) >= writer->batch_limit) {
        flush(writer, false, false);
    }
    return is_urgent ? !is_shedding(writer) : writer->backlog == SPOOL_ROOMY;
}

static size_t drain(Writer *writer) {
    writer->backlog = writer->backlog == SPOOL_ROOMY ? SPOOL_ROOMY : spool_level(writer->spool);
    uint32_t ended = ledger_take_ended(&writer->ledger);
    names_refresh(&writer->names);
    Observations *observations = &writer->others.observations;
    size_t count = writer->buffers.counts_events ? observations_drain(observations, &writer->buffers.rings)
                                                 : rings_drain(&writer->buffers.rings, consume, writer);
    count += observations_drain(observations, &writer->buffers.other_rings);
    for (uint32_t slot = ended; slot; slot = writer->buffers.threads.slots[slot].next) {
        wall_dismiss(&writer->others.wall, slot);
    }
    ledger_free_threads(&writer->ledger, ended, !is_shedding(writer));
    return count;
}

/* A flush reads the CPU clocks. Samples that came during a slow drain would be in one file, and their time in
 * the one before. */
static size_t catch_up(Writer *writer) {
    size_t count = 0;
    for (int pass = 0; pass < MOST_PASSES_TO_CATCH_UP; pass++) {
        uint64_t start = ticks_now(writer);
        count += drain(writer);
        uint64_t end = ticks_now(writer);
        if (end < writer->file_due || end - start < DRAIN_PERIOD) {
            break;
        }
    }
    return count;
}

static bool assign(Writer *writer, const RecordingConfig *config) {
    if (!others_prepare(&writer->others, writer->options, &config->kinds, config->table)) {
        return false;
    }
    if (!writer->ledger.interval) {
        writer->ledger.process_cpu = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    }
    writer->ledger.interval = config->kinds.interval[KIND_CPU];
    writer->config = *config;
    writer->buffers.counts_events = *config->kinds.counted;
    return true;
}

static void consider_offer(Writer *writer) {
    pthread_mutex_lock(&writer->report_lock);
    if (writer->offer && !is_shedding(writer) && assign(writer, writer->offer)) {
        writer->offer = NULL;
        writer->chunk_due = 0; /* each chunk begins with its settings */
    }
    if (writer->guest && !is_shedding(writer) && spool_has_room_for_guest(writer->spool)) {
        writer->batch.guest = writer->guest;
        writer->guest = NULL;
        writer->chunk_due = 0;
    }
    pthread_mutex_unlock(&writer->report_lock);
}

static WriterReport report_so_far(const Writer *writer) {
    return (WriterReport){writer->sealed.ledger, writer->sealed.kind_ledgers, writer->others.snapshot.last,
                          .methods_read = writer->names.methods_read};
}

static void publish_report(Writer *writer, uint64_t request) {
    WriterReport report = report_so_far(writer);
    if (is_shedding(writer)) {
        ledger_add_pending(&writer->ledger, &report.ledger);
        kind_ledgers_add(&report.kind_ledgers, &writer->ledger.kind_ledgers);
    }
    pthread_mutex_lock(&writer->report_lock);
    writer->report = report;
    pthread_mutex_unlock(&writer->report_lock);
    writer->flushes_done = request;
    wake_event_signal(&writer->flushed);
}

static uint64_t next_flush(const Writer *writer) {
    return MIN(writer->flush_due, MIN(writer->chunk_due, writer->file_due));
}

/* Only here can a file end, after all that was held back for it. */
static void settle_and_flush(Writer *writer, bool for_dump) {
    uint64_t ticks = ticks_now(writer);
    bool ends_file = ticks >= writer->file_due;
    if (for_dump || ends_file) {
        waiters_settle(&writer->others.waiters);
    }
    wall_settle(&writer->others.wall, for_dump || ends_file || ticks >= writer->chunk_due, false);
    snapshot_take(&writer->others.snapshot, ticks,
                  ends_file  ? SNAPSHOT_ENDING_FILE
                  : for_dump ? SNAPSHOT_FOR_DUMP
                             : SNAPSHOT_IF_DUE);
    flush(writer, ends_file, false);
}

/* With no samples coming, sleeps until the next flush, round or sample. */
static void rest(Writer *writer, bool idle) {
    uint64_t ticks = ticks_now(writer);
    uint64_t until = MIN(is_shedding(writer) ? ticks + DRAIN_PERIOD : next_flush(writer), writer->round_due);
    writer->buffers.writer_dozing = idle;
    atomic_thread_fence(memory_order_seq_cst); /* pairs with buffers_publish */
    if (!idle || drain(writer) > 0) {
        writer->buffers.writer_dozing = false;
        until = MIN(until, ticks + DRAIN_PERIOD);
    }
    wake_event_wait(&writer->buffers.writer_wake, writer->resume->origin + until);
    writer->buffers.writer_dozing = false;
}

static void *run(void *argument) {
    Writer *writer = argument;
    scheduler_wake_promptly(); /* for its rounds */
    while (!writer->stopping) {
        uint64_t request = writer->flushes_asked;
        bool asked = request != writer->flushes_done;
        uint64_t wall_due = wall_tend(&writer->others.wall, ticks_now(writer));
        uint64_t waiters_due = waiters_tend(&writer->others.waiters);
        writer->round_due = MIN(wall_due, waiters_due);
        bool idle = catch_up(writer) == 0;
        if (asked) {
            consider_offer(writer);
        }
        if (!is_shedding(writer) && (asked || ticks_now(writer) >= next_flush(writer))) {
            settle_and_flush(writer, asked && atomic_exchange(&writer->dump_asked, false));
        }
        if (asked) {
            publish_report(writer, request);
        }
        rest(writer, idle);
    }
    drain(writer);
    waiters_settle(&writer->others.waiters);
    wall_settle(&writer->others.wall, true, true);
    snapshot_take(&writer->others.snapshot, ticks_now(writer), SNAPSHOT_ENDING_FILE);
    for (int tries = 2; !flush(writer, false, true);) {
        if (--tries == 0) {
            ledger_add_pending(&writer->ledger, &writer->sealed.ledger);
            kind_ledgers_add(&writer->sealed.kind_ledgers, &writer->ledger.kind_ledgers);
            break;
        }
    }
    return NULL;
}

Writer *writer_create(const Options *options, const JvmFacts *jvm, ResumeState *resume, size_t bytes_beside,
                      Error *error) {
    Writer *writer = memory_allocate(round_up(sizeof *writer, MEMORY_SMALLEST_MAPPING)); /* for its alignment */
    if (!writer) {
        error_set(error, "out of memory");
        return NULL;
    }
    SampleBuffers *buffers = &writer->buffers;
    pthread_mutex_init(&writer->report_lock, NULL);
    writer->options = options;
    writer->jvm = jvm;
    writer->resume = resume;
    writer->names.pools.keys = resume->keys;
    writer->names.budget = share_of(options, SHARE_NAMES);
    writer->names.libraries.budget = share_of(options, SHARE_SYMBOLS);
    writer->ledger = (Ledger){.threads = &buffers->threads, .pools = &writer->names.pools};
    writer->others.context = (EmitContext){buffers,
                                           &writer->names,
                                           &writer->ledger,
                                           &writer->code,
                                           &writer->batch.flush.records,
                                           resume->origin,
                                           make_room,
                                           .writer = writer,
                                           .unbatched = options->no_batch};
    set_limits(writer);
    writer->code = (CodeCapture){{&writer->names, share_of(options, SHARE_CODE) / 2, .ticks = 0},
                                 MIN(options->code_size, writer->chunk_limit / 4),
                                 options->recompile,
                                 .written = 0};
    buffers->stack_depth = (uint32_t)options->stack_depth;
    size_t largest = MAX(sizeof(Sample), sizeof(Event)) + options->stack_depth * sizeof(Frame);
    if (!thread_table_init(&buffers->threads, share_of(options, SHARE_THREADS),
                           bytes_beside + wall_bytes_for_a_thread()) ||
        !rings_init(&buffers->rings, share_of(options, SHARE_RINGS), largest,
                    (size_t)sysconf(_SC_NPROCESSORS_ONLN))) {
        error_set(error, "not enough memory; raise 'memlimit' or lower 'jstackdepth'");
        writer_free(writer);
        return NULL;
    }
    return writer;
}

SampleBuffers *writer_buffers(Writer *writer) {
    return &writer->buffers;
}

bool writer_start(Writer *writer, const RecordingConfig *config, Error *error) {
    Store *store = writer->resume->store;
    uint64_t loop = writer->options->loop;
    uint64_t ticks = ticks_now(writer);
    Flush *first = &writer->batch.flush;
    writer->file_due = loop ? ticks + loop : UINT64_MAX;
    names_refresh(&writer->names);
    if (!assign(writer, config)) {
        return fail(error, "not enough memory; raise 'memlimit' or lower 'jstackdepth'");
    }
    begin_batch(writer, ticks, true, false);
    if (!(seal_batch(writer, ticks, false) || fail(error, "out of memory")) ||
        !store_append(store, first, loop, error)) {
        return false;
    }
    ledger_commit(&writer->ledger, &writer->batch.period);
    writer->sealed = writer->batch.period;
    buffer_free(&first->records);
    begin_batch(writer, ticks, false, false);
    if (!(writer->spool = spool_start(store, share_of(writer->options, SHARE_QUEUE), error))) {
        return false;
    }
    if (!thread_start(&writer->thread, "jplumb writer", run, writer, error)) {
        spool_finish(writer->spool, &writer->sealed, &(Error){""});
        return false;
    }
    return true;
}

void writer_stop(Writer *writer, WriterReport *report) {
    writer->stopping = true;
    wake_event_signal(&writer->buffers.writer_wake);
    pthread_join(writer->thread, NULL);
    Error trouble;
    bool finished = spool_finish(writer->spool, &writer->sealed, &trouble);
    *report = report_so_far(writer);
    report->trouble = trouble;
    if (!finished) {
        store_release(writer->resume->store);
        writer->resume->store = NULL;
    }
    names_forget(&writer->names);
    writer->resume->keys = writer->names.pools.keys;
}

void writer_free(Writer *writer) {
    others_free(&writer->others);
    names_free(&writer->names);
    code_capture_forget(&writer->code);
    buffer_free(&writer->batch.flush.records);
    rings_free(&writer->buffers.rings);
    thread_table_free(&writer->buffers.threads);
    pthread_mutex_destroy(&writer->report_lock);
    memory_free(writer, round_up(sizeof *writer, MEMORY_SMALLEST_MAPPING));
}
