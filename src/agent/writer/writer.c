#include "agent/writer/writer.h"

#include "agent/buffer/memory_shares.h"
#include "agent/writer/writer_state.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/clock.h"
#include "os/scheduler.h"
#include "os/thread.h"

/* Short, because a class can be unloaded between a sample and the naming of its frames. */
#define DRAIN_PERIOD (20 * MILLISECOND)
#define FLUSH_PERIOD SECOND
#define SMALLEST_CHUNK_WHEN_BEHIND MEGABYTE

enum { MOST_PASSES_TO_CATCH_UP = 8, PERCENT_FULL_WHEN_BEHIND = 20 };

static uint64_t ticks_now(const Writer *writer) {
    return clock_now() - writer->origin.monotonic;
}

static bool is_spool_full(const Writer *writer) {
    return writer->backlog == SPOOL_FULL;
}

/* Each chunk repeats the names and the code that it uses. In small chunks that is most of the writer's work, so
 * one that has fallen behind makes them larger than `chunksize` asks, and does not lose samples for it. */
static uint64_t wanted_chunk_size(const Writer *writer) {
    const SampleBuffers *buffers = &writer->buffers;
    bool is_behind = MAX(rings_percent_full(&buffers->urgent_rings), rings_percent_full(&buffers->rings)) >
                     PERCENT_FULL_WHEN_BEHIND;
    return MAX(writer->setup.options->chunk_size, is_behind ? SMALLEST_CHUNK_WHEN_BEHIND : 0);
}

/* The limits shrink when other JVMs begin to share `maxsize`. */
static void set_limits(Writer *writer) {
    writer->chunk_limit = store_chunk_size(writer->setup.resume->store, wanted_chunk_size(writer));
    writer->batch_limit = MIN(share_of(writer->setup.options, SHARE_BATCH) / 2, writer->chunk_limit);
}

/* A clock that keeps stepping gets one chunk for each flush period, at most. */
static void notice_step(Writer *writer) {
    int64_t step = time_of_day_step(writer->origin);
    if (step > 0) {
        writer->chunk_due = MIN(writer->chunk_due, writer->chunk_start + FLUSH_PERIOD);
    } else if (step < -(int64_t)SECOND && !writer->has_warned_of_step) {
        writer->has_warned_of_step = true;
        log_message(LOG_WARN, "the time of day was set back, so this recording's times are %.0f s ahead of it",
                    (double)-step / (double)SECOND);
    }
}

static void begin_batch(Writer *writer, uint64_t ticks, bool begins_chunk, bool begins_file) {
    if (begins_chunk) {
        /* Never back: files, snapshots and requests are put in order by their times. */
        int64_t step = time_of_day_step(writer->origin);
        writer->origin.since_1970 += (uint64_t)MAX(step, 0);
    }
    writer->batch = (Batch){
        .flush = {.origin = writer->origin.since_1970, .start_ticks = ticks, .begins_chunk = begins_chunk},
        .begins_file = begins_file};
    set_limits(writer);
    writer->flush_due = ticks + FLUSH_PERIOD;
    writer->code.copier.ticks = ticks;
    writer->batch.flush.is_beside_jdk = *writer->setup.options->jfr_sync;
    if (begins_chunk) {
        uint64_t chunk_time = store_chunk_time(writer->setup.resume->store, writer->setup.options->chunk_time);
        writer->chunk_size = 0;
        writer->chunk_start = ticks;
        writer->chunk_due = ticks + chunk_time;
        pools_begin_chunk(&writer->names.pools);
        code_capture_forget(&writer->code);
        writer->setup.write_settings(&writer->batch.flush.records, ticks, writer->setup.options,
                                     &writer->config, writer->setup.jvm);
    }
}

static bool finish_batch(Writer *writer, uint64_t ticks, bool ends_chunk) {
    Batch *batch = &writer->batch;
    Buffer *records = &batch->flush.records;
    batch->flush.end_ticks = ticks;
    batch->period = (LedgerPeriod){.start_ticks = batch->flush.start_ticks, .end_ticks = ticks};
    code_capture_flush(&writer->code, records);
    process_write_load(records, ticks, &writer->load);
    ledger_write(&writer->ledger, ends_chunk, &batch->period, records);
    batch->flush.checkpoint = records->size;
    pools_write_checkpoint(&writer->names.pools, ticks, records);
    writer->chunk_size += records->size;
    return !records->failed;
}

static size_t batch_size(const Writer *writer) {
    return writer->batch.flush.records.size + writer->code.copier.events.size +
           pools_pending_bytes(&writer->names.pools);
}

/* False if memory ran out. The loss is then counted in the next flush. */
static bool flush(Writer *writer, bool ends_file, bool last) {
    uint64_t ticks = ticks_now(writer);
    uint64_t loop = writer->setup.options->loop;
    bool ends_chunk = ends_file || ticks >= writer->chunk_due || writer->setup.resume->store->awaits_chunk ||
                      writer->chunk_size + batch_size(writer) >= writer->chunk_limit;
    bool queued = finish_batch(writer, ticks, ends_chunk || last) && spool_add(writer->spool, &writer->batch);
    if (queued) {
        ledger_commit(&writer->ledger, &writer->batch.period);
        sample_ledger_add(&writer->totals.ledger, &writer->batch.period.ledger);
        kind_ledgers_add(&writer->totals.kind_ledgers, &writer->batch.period.kind_ledgers);
        begin_batch(writer, ticks, ends_chunk, ends_file);
    } else {
        /* Constant pool entries were lost with the batch, so a new chunk must begin. */
        buffer_free(&writer->batch.flush.records);
        if (writer->batch.import) {
            writer->batch.import->free(writer->batch.import, "out of memory");
        }
        ledger_mark_lost(&writer->ledger, LOSS_MEMORY);
        names_forget(&writer->names);
        begin_batch(writer, ticks, true, ends_file || writer->batch.begins_file);
    }
    writer->batches++;
    writer->context.flushes++;
    writer->file_due += ends_file ? ((ticks - writer->file_due) / loop + 1) * loop : 0;
    writer->backlog = spool_level(writer->spool);
    libraries_drop_pages(&writer->names.libraries);
    return queued;
}

static bool make_room(void *argument, bool is_urgent) {
    Writer *writer = argument;
    if (!is_spool_full(writer) && batch_size(writer) >= writer->batch_limit) {
        flush(writer, false, false);
    }
    return is_urgent ? !is_spool_full(writer) : writer->backlog == SPOOL_LOW;
}

/* Visits those that are on. */
#define FOR_EACH_EMITTER(emitter, writer)                                                                      \
    for (const BoundEmitter *(emitter) = (writer)->setup.emitters;                                             \
         (emitter) < (writer)->setup.emitters + (writer)->setup.emitter_count; (emitter)++)                    \
        if ((writer)->config.sources >> ((emitter) - (writer)->setup.emitters) & 1)

static void consume(void *context, const void *event) {
    emit_event(context, event);
}

static uint64_t take(_Atomic uint64_t *counter) {
    return *counter ? atomic_exchange(counter, 0) : 0;
}

static void take_stripes(StripedCounters *counters, KindLedger *ledger) {
    for (uint32_t left = counters->changed ? atomic_exchange(&counters->changed, 0) : 0; left;
         left &= left - 1) {
        ledger->thinned += take(&counters->stripes[__builtin_ctz(left)].thinned);
        ledger->offered += take(&counters->stripes[__builtin_ctz(left)].offered);
    }
}

static void take_counters(Writer *writer) {
    FOR_EACH_KIND(id) {
        KindCounters *counters = &writer->buffers.counters[id];
        KindLedger *ledger = emit_ledger_of(&writer->context, id);
        if (writer->context.emitter_of[id]) {
            take_stripes(&writer->buffers.striped_counters[id], ledger);
            ledger->thinned += take(&counters->thinned);
            ledger->offered += take(&counters->offered);
            ledger->is_enabled |= ledger->offered > 0; /* for a kind that is always on, and seldom used */
            ledger->lost[LOSS_RING_FULL] += take(&counters->ring_full);
            ledger->lost[LOSS_MEMORY] += take(&counters->no_memory);
        }
    }
}

static size_t drain(Writer *writer) {
    writer->backlog = writer->backlog == SPOOL_LOW ? SPOOL_LOW : spool_level(writer->spool);
    uint32_t ended = ledger_take_ended(&writer->ledger);
    names_refresh(&writer->names);
    size_t count = rings_drain(&writer->buffers.urgent_rings, consume, &writer->context);
    take_counters(writer);
    count += rings_drain(&writer->buffers.rings, consume, &writer->context);
    for (uint32_t slot = ended; slot; slot = writer->buffers.threads.slots[slot].next) {
        FOR_EACH_EMITTER(emitter, writer) {
            if (emitter->hooks->thread_ended) {
                emitter->hooks->thread_ended(emitter->state, slot);
            }
        }
    }
    ledger_free_threads(&writer->ledger, ended, !is_spool_full(writer));
    return count;
}

/* Drains again if a slow drain ran past the end of the file. The samples taken during that drain would
 * otherwise be in the next file, though they are dated before its start. */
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

/* If memory runs out it changes nothing, and returns false. */
static bool configure(Writer *writer, const RecordingConfig *config) {
    EmitContext *context = &writer->context;
    const BoundEmitter *emitters = writer->setup.emitters;
    uint32_t added = config->sources & ~writer->config.sources;
    for (size_t i = 0; i < writer->setup.emitter_count; i++) {
        if ((added >> i & 1) && emitters[i].hooks->uses_stack_trie && !context->stacks.nodes &&
            !stack_trie_init(&context->stacks, share_of(context->options, SHARE_STACK_TRIE))) {
            return false;
        }
    }
    writer->config = *config;
    FOR_EACH_KIND(id) {
        emit_ledger_of(context, id)->is_enabled |= config->kinds.interval[id] && kind_table[id].ledger.title;
    }
    for (size_t i = 0; i < writer->setup.emitter_count; i++) {
        if (added >> i & 1) {
            context->emitter_of[emitters[i].kind] = &emitters[i];
        }
        if ((added >> i & 1) && emitters[i].hooks->open) {
            emitters[i].hooks->open(emitters[i].state, context);
        }
    }
    return true;
}

static void take_pending_requests(Writer *writer) {
    pthread_mutex_lock(&writer->report_lock);
    if (writer->pending_config && !is_spool_full(writer) && configure(writer, writer->pending_config)) {
        writer->pending_config = NULL;
        writer->chunk_due = 0; /* each chunk begins with its settings */
    }
    if (writer->pending_import && !is_spool_full(writer) && spool_has_room_for_import(writer->spool)) {
        writer->batch.import = writer->pending_import;
        writer->batch.import->origin = writer->import_origin;
        writer->import_origin = time_of_day_at(writer->origin);
        writer->pending_import = NULL;
        writer->chunk_due = 0;
    }
    pthread_mutex_unlock(&writer->report_lock);
}

static WriterReport report_so_far(const Writer *writer) {
    return (WriterReport){writer->totals.ledger, writer->totals.kind_ledgers, writer->context.snapshot_ticks,
                          .methods_read = writer->names.methods_read};
}

static void publish_report(Writer *writer, uint64_t request) {
    WriterReport report = report_so_far(writer);
    if (is_spool_full(writer)) {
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

static void tick_emitters(Writer *writer) {
    writer->tick_due = UINT64_MAX;
    FOR_EACH_EMITTER(emitter, writer) {
        if (emitter->hooks->tick) {
            uint64_t due = emitter->hooks->tick(emitter->state, &writer->context, ticks_now(writer));
            writer->tick_due = MIN(writer->tick_due, due);
        }
    }
}

static void tick_unless_stopping(void *argument) {
    Writer *writer = argument;
    if (!writer->stopping) {
        names_refresh(&writer->names);
        tick_emitters(writer);
    }
}

/* Some emitters take samples in their ticks, which can't run while an event is being named. With one of those,
 * the symbols are read before the first kernel frame needs them. */
static void read_kernel_symbols(Writer *writer) {
    FOR_EACH_EMITTER(emitter, writer) {
        if (emitter->hooks->samples_in_tick && writer->config.has_kernel_frames) {
            libraries_read_kernel(&writer->names.libraries, (UrgentWork){tick_unless_stopping, writer});
        }
    }
}

/* Those with no kind go first, as they make events for the others, which a large snapshot must not crowd out.
 */
static void flush_emitters(Writer *writer, FlushReason reason) {
    for (int has_kind = false; has_kind <= true; has_kind++) {
        FOR_EACH_EMITTER(emitter, writer) {
            if (emitter->hooks->flush && (emitter->kind != KIND_NONE) == has_kind) {
                emitter->hooks->flush(emitter->state, &writer->context, reason);
            }
        }
    }
}

/* Only here can a file end, after all that the emitters have held back for it. */
static void flush_all(Writer *writer, bool for_dump) {
    uint64_t ticks = ticks_now(writer);
    FlushReason reason = ticks >= writer->file_due    ? FLUSH_ENDS_FILE
                         : for_dump                   ? FLUSH_FOR_DUMP
                         : ticks >= writer->chunk_due ? FLUSH_ENDS_CHUNK
                                                      : FLUSH_ROUTINE;
    flush_emitters(writer, reason);
    if (reason == FLUSH_ENDS_FILE) { /* a snapshot can take long; see catch_up */
        rings_drain(&writer->buffers.urgent_rings, consume, &writer->context);
    }
    flush(writer, reason == FLUSH_ENDS_FILE, false);
}

/* With no samples coming, sleeps until the next flush, tick or sample. */
static void sleep_until_due(Writer *writer, bool idle) {
    uint64_t ticks = ticks_now(writer);
    uint64_t until = MIN(is_spool_full(writer) ? ticks + DRAIN_PERIOD : next_flush(writer), writer->tick_due);
    writer->buffers.writer_is_idle = idle;
    atomic_thread_fence(memory_order_seq_cst); /* pairs with buffers_submit */
    if (!idle || drain(writer) > 0) {
        writer->buffers.writer_is_idle = false;
        until = MIN(until, ticks + DRAIN_PERIOD);
    }
    wake_event_wait(&writer->buffers.writer_wake, writer->origin.monotonic + until);
    writer->buffers.writer_is_idle = false;
}

static void *run(void *argument) {
    Writer *writer = argument;
    scheduler_wake_promptly(); /* some emitters take samples in their ticks */
    while (!writer->stopping) {
        uint64_t request = writer->flushes_asked;
        bool asked = request != writer->flushes_done;
        read_kernel_symbols(writer);
        tick_emitters(writer);
        bool idle = catch_up(writer) == 0;
        notice_step(writer);
        if (asked) {
            take_pending_requests(writer);
        }
        if (!is_spool_full(writer) && (asked || ticks_now(writer) >= next_flush(writer))) {
            flush_all(writer, asked && atomic_exchange(&writer->dump_asked, false));
        }
        if (asked) {
            publish_report(writer, request);
        }
        sleep_until_due(writer, idle);
    }
    drain(writer);
    flush_emitters(writer, FLUSH_LAST);
    for (int tries = 2; !flush(writer, false, true);) {
        if (--tries == 0) {
            ledger_add_pending(&writer->ledger, &writer->totals.ledger);
            kind_ledgers_add(&writer->totals.kind_ledgers, &writer->ledger.kind_ledgers);
            break;
        }
    }
    return NULL;
}

static bool init_buffers(SampleBuffers *buffers, const WriterSetup *setup) {
    const Options *options = setup->options;
    size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t largest = event_size(options->stack_depth, LONGEST_EVENT_TEXT);
    buffers->stack_depth = (uint32_t)options->stack_depth;
    for (size_t i = 0; i < setup->emitter_count; i++) {
        buffers->is_urgent[setup->emitters[i].kind] = setup->emitters[i].hooks->is_urgent;
    }
    return thread_table_init(&buffers->threads, share_of(options, SHARE_THREADS), setup->bytes_per_thread) &&
           rings_init(&buffers->urgent_rings, share_of(options, SHARE_URGENT_RINGS),
                      event_size(options->stack_depth, 0), cpus) &&
           rings_init(&buffers->rings, MAX(share_of(options, SHARE_RINGS), 5 * largest), largest, cpus);
}

Writer *writer_create(const WriterSetup *setup, Error *error) {
    const Options *options = setup->options;
    Writer *writer = memory_allocate(round_up(sizeof *writer, MEMORY_SMALLEST_MAPPING)); /* for its alignment */
    if (!writer) {
        error_set(error, "out of memory");
        return NULL;
    }
    pthread_mutex_init(&writer->report_lock, NULL);
    writer->setup = *setup;
    writer->origin = setup->resume->origin;
    writer->names.pools.keys = setup->resume->keys;
    writer->names.budget = share_of(options, SHARE_NAMES);
    writer->names.libraries.budget = share_of(options, SHARE_SYMBOLS);
    writer->ledger = (Ledger){.threads = &writer->buffers.threads,
                              .pools = &writer->names.pools,
                              .rings = &writer->buffers.urgent_rings};
    writer->context = (EmitContext){.options = options,
                                    .kinds = &writer->config.kinds,
                                    .buffers = &writer->buffers,
                                    .names = &writer->names,
                                    .thread_keys = {&writer->buffers.threads, &writer->names.pools},
                                    .ledger = &writer->ledger,
                                    .code = &writer->code,
                                    .out = &writer->batch.flush.records,
                                    .origin = setup->resume->origin.monotonic,
                                    .make_room = make_room,
                                    .writer = writer};
    if (!init_buffers(&writer->buffers, setup)) {
        error_set(error, NO_MEMORY_FOR_SAMPLING);
        writer_free(writer);
        return NULL;
    }
    set_limits(writer);
    writer->code = (CodeCapture){{&writer->names, share_of(options, SHARE_CODE) / 2, .ticks = 0},
                                 MIN(options->code_size, writer->chunk_limit / 4),
                                 options->recompile,
                                 .written = 0};
    return writer;
}

SampleBuffers *writer_buffers(Writer *writer) {
    return &writer->buffers;
}

bool writer_start(Writer *writer, const RecordingConfig *config, Error *error) {
    Store *store = writer->setup.resume->store;
    uint64_t loop = writer->setup.options->loop;
    uint64_t ticks = ticks_now(writer);
    Flush *first = &writer->batch.flush;
    writer->file_due = loop ? ticks + loop : UINT64_MAX;
    names_refresh(&writer->names);
    if (!configure(writer, config)) {
        return fail(error, NO_MEMORY_FOR_SAMPLING);
    }
    begin_batch(writer, ticks, true, false);
    writer->import_origin = time_of_day_at(writer->origin);
    if (!(finish_batch(writer, ticks, false) || fail(error, "out of memory")) ||
        !store_append(store, first, loop, error)) {
        return false;
    }
    ledger_commit(&writer->ledger, &writer->batch.period);
    writer->totals = writer->batch.period;
    buffer_free(&first->records);
    begin_batch(writer, ticks, false, false);
    if (!(writer->spool = spool_start(store, share_of(writer->setup.options, SHARE_QUEUE), error))) {
        return false;
    }
    if (!thread_start(&writer->thread, "jplumb writer", run, writer, error)) {
        spool_finish(writer->spool, &writer->totals, &(Error){""});
        return false;
    }
    return true;
}

void writer_stop(Writer *writer, WriterReport *report) {
    writer->stopping = true;
    wake_event_signal(&writer->buffers.writer_wake);
    pthread_join(writer->thread, NULL);
    Error write_error;
    bool finished = spool_finish(writer->spool, &writer->totals, &write_error);
    *report = report_so_far(writer);
    report->write_error = write_error;
    if (!finished) {
        store_release(writer->setup.resume->store);
        writer->setup.resume->store = NULL;
    }
    names_forget(&writer->names);
    writer->setup.resume->origin = writer->origin;
    writer->setup.resume->keys = writer->names.pools.keys;
}

void writer_free(Writer *writer) {
    stack_trie_free(&writer->context.stacks);
    buffer_free(&writer->context.scratch);
    names_free(&writer->names);
    code_capture_forget(&writer->code);
    buffer_free(&writer->batch.flush.records);
    rings_free(&writer->buffers.urgent_rings);
    rings_free(&writer->buffers.rings);
    thread_table_free(&writer->buffers.threads);
    pthread_mutex_destroy(&writer->report_lock);
    memory_free(writer, round_up(sizeof *writer, MEMORY_SMALLEST_MAPPING));
}
