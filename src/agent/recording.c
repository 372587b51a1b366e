#include "agent/recording.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/buffer/memory_shares.h"
#include "agent/buffer/producer.h"
#include "agent/calls.h"
#include "agent/hotspot/compilers.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/recompile.h"
#include "agent/output.h"
#include "agent/sources/alloc/alloc.h"
#include "agent/sources/live/live.h"
#include "agent/sources/waits/monitor_events.h"
#include "agent/threads/java_threads.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "base/unicode.h"
#include "os/clock.h"

#define FLUSH_TIMEOUT (3 * SECOND)

static uint64_t interval_for_rate(uint64_t rate) {
    uint64_t interval = proc_available_millicpus() * MILLISECOND / rate;
    return MAX(interval, LEAST_INTERVAL);
}

Recording *recording_create(const Options *options, int handed_file, Error *error) {
    static uint64_t last_serial;
    Recording *recording = memory_allocate(sizeof *recording);
    if (!recording) {
        error_set(error, "out of memory");
        close(handed_file);
        return NULL;
    }
    recording->options = *options;
    recording->options.interval = options->rate ? interval_for_rate(options->rate) : options->interval;
    recording->serial = ++last_serial;
    recording->resume.origin = clock_now();
    bool converted = output_is_converted(options);
    if (converted && !OPTION_GIVEN(options, chunk_size)) {
        recording->options.chunk_size = share_of(options, SHARE_BATCH); /* converting holds two chunks */
    }
    char pattern[PATH_MAX + sizeof INTERIM_SUFFIX];
    snprintf(pattern, sizeof pattern, "%s%s", options->file, converted ? INTERIM_SUFFIX : "");
    StoreSetup setup = {pattern, converted, handed_file, clock_read(CLOCK_REALTIME), jvm_identity(), notice};
    recording->resume.store = store_create(options, setup, error);
    if (!recording->resume.store) {
        recording_free(recording);
        return NULL;
    }
    return recording;
}

static void free_run(Recording *recording) {
    cpu_sampler_free(recording->sampler);
    if (recording->writer) {
        writer_free(recording->writer);
    }
    recording->sampler = NULL;
    recording->writer = NULL;
}

static void name_kinds(const Options *options, KindSet *kinds) {
    kind_set_from_options(options, kinds);
    kinds->interval[KIND_CPU] = options->rate && !OPTION_GIVEN(options, interval)
                                    ? interval_for_rate(options->rate)
                                    : kinds->interval[KIND_CPU];
}

/* Gets the JVM and the sampler ready for the kinds that are not running yet. */
static bool prepare(const Recording *recording, const Options *options, RecordingConfig *next, JNIEnv *env,
                    Error *error) {
    static const KindSet none;
    const KindSet *running = recording->is_sampling ? &recording->config.kinds : &none;
    KindSet *kinds = &next->kinds;
    bool insists = options_name_kind(options, KIND_ALLOC) || options->record[KIND_LIVE] ||
                   options_event(options) == KIND_ALLOC;
    if (kinds->interval[KIND_ALLOC] && !insists && alloc_unsupported_reason()) {
        log_message(LOG_WARN, "recording without 'alloc' and 'live': %s", alloc_unsupported_reason());
        kinds->interval[KIND_ALLOC] = kinds->interval[KIND_LIVE] = 0;
    }
    if (*kinds->counted && !kinds->counts_method && (int)recording->options.signal >= SIGRTMIN) {
        return fail(error, "'%s' needs perf, which is unsafe with a real-time 'signal'", kinds->counted);
    }
    return calls_prepare(env, kinds, running, error) &&
           (!kinds->interval[KIND_ALLOC] || running->interval[KIND_ALLOC] || allocations_prepare(error)) &&
           (!kinds->interval[KIND_LIVE] || (next->table = live_prepare(env, &recording->options, error))) &&
           (!kinds->interval[KIND_LOCK] || locks_prepare(env, error)) &&
           (!kinds->interval[KIND_CPU] || running->interval[KIND_CPU] ||
            (next->engine = cpu_sampler_choose_engine(recording->sampler, kinds, error)));
}

/* Those that are on already stay as they are. */
static void turn_on_others(const Recording *recording, JNIEnv *env) {
    const KindSet *kinds = &recording->config.kinds;
    SampleBuffers *buffers = writer_buffers(recording->writer);
    producer_open(buffers);
    if (kinds->interval[KIND_LIVE]) {
        live_start(env);
    }
    if (kinds->interval[KIND_ALLOC]) {
        allocations_start(kinds->interval[KIND_ALLOC]);
    }
    if (kinds->interval[KIND_WALL] || kinds->interval[KIND_LOCK]) {
        buffers->wall_signal = cpu_sampler_wall_signal(recording->sampler);
        wake_event_signal(&buffers->writer_wake);
    }
    calls_start(env, recording->sampler, kinds);
}

bool recording_run(Recording *recording, const KindSet *asked, JNIEnv *env, Error *error) {
    const Options *options = &recording->options;
    if (options->recompile && !recompile_prepare(env, error)) {
        return false;
    }
    if (options->prevent) {
        compilers_prevent_scrambling(true);
    }
    size_t earlier_limit =
        memory_set_limit(options->memory_limit + (*options->jfr_sync ? JDK_IMPORT_MEMORY : 0));
    recording->writer =
        writer_create(options, jvm_facts(), &recording->resume, cpu_sampler_bytes_for_a_thread(), error);
    SampleBuffers *buffers = recording->writer ? writer_buffers(recording->writer) : NULL;
    recording->sampler = buffers ? cpu_sampler_create(options, buffers, error) : NULL;
    RecordingConfig next = {*asked, .engine = "none"};
    kind_set_add(&next.kinds, &recording->config.kinds);
    next.kinds.interval[KIND_CPU] =
        next.kinds.interval[KIND_CPU] || kind_set_is_empty(&next.kinds) ? options->interval : 0;
    if (!recording->sampler || !prepare(recording, options, &next, env, error) ||
        !jfr_sync_start(&recording->jfr_sync, env, options, &next.kinds, error) ||
        !writer_start(recording->writer, &next, error)) {
        jfr_sync_stop(&recording->jfr_sync, NULL, NULL);
        allocations_stop();
        free_run(recording);
        memory_set_limit(earlier_limit);
        return false;
    }
    recording->config = next;
    recording->is_sampling = true;
    if (next.kinds.interval[KIND_CPU]) {
        cpu_sampler_turn_on(recording->sampler);
    }
    recording->started = clock_now();
    recording->deadline = options->timeout ? recording->started + options->timeout : 0;
    if (!cpu_sampler_start(recording->sampler, error)) {
        recording_stop(recording);
        memory_set_limit(earlier_limit);
        return false;
    }
    java_threads_connect(recording->sampler, &buffers->threads);
    java_threads_update_names(env);
    turn_on_others(recording, env);
    return true;
}

static bool asks_only_for_kinds(const Options *options) {
    static const size_t allowed[] = {
        offsetof(Options, action), offsetof(Options, event),  offsetof(Options, interval),
        offsetof(Options, rate),   offsetof(Options, filter), offsetof(Options, all),
        offsetof(Options, quiet),  offsetof(Options, trace),  offsetof(Options, ignored)};
    bool only = true;
    FOR_EACH_OPTION(option) {
        bool is_of_kind = option->field - offsetof(Options, record) < sizeof options->record;
        bool passes = is_of_kind || !options_given(options, option->field);
        for (size_t i = 0; i < COUNT_OF(allowed); i++) {
            passes |= option->field == allowed[i];
        }
        only &= passes;
    }
    return only;
}

bool recording_can_add(const Recording *recording, const Options *options) {
    KindSet named, kinds = recording->config.kinds;
    name_kinds(options, &named);
    return asks_only_for_kinds(options) && kind_set_add(&kinds, &named);
}

bool recording_add(Recording *recording, const Options *options, JNIEnv *env, Error *error) {
    RecordingConfig next = recording->config;
    KindSet named, *kinds = &next.kinds;
    name_kinds(options, &named);
    kind_set_add(kinds, &named);
    bool sets_cpu = (OPTION_GIVEN(options, interval) || options->rate) && options_event(options) == KIND_CPU;
    if ((sets_cpu && kinds->interval[KIND_CPU] != named.interval[KIND_CPU]) ||
        (options->record[KIND_WALL] && kinds->interval[KIND_WALL] != named.interval[KIND_WALL]) ||
        (options->record[KIND_ALLOC] && kinds->interval[KIND_ALLOC] != named.interval[KIND_ALLOC]) ||
        (options->record[KIND_LOCK] && kinds->interval[KIND_LOCK] != named.interval[KIND_LOCK])) {
        return fail(error,
                    "a kind that is being recorded keeps its interval; to change that, start a new recording");
    }
    if ((*named.trace && strcmp(named.trace, kinds->trace) != 0) ||
        (*named.counted && strcmp(named.counted, kinds->counted) != 0)) {
        return fail(error, "a recording keeps its methods and its event; to change them, start a new one");
    }
    jfr_sync_collect(&recording->jfr_sync, recording->writer, &recording->config.kinds);
    if (!prepare(recording, options, &next, env, error) ||
        !writer_reassign(recording->writer, &next, FLUSH_TIMEOUT, error)) {
        if (!recording->config.kinds.interval[KIND_ALLOC]) {
            allocations_stop();
        }
        return false;
    }
    recording->config = next;
    if (kinds->interval[KIND_CPU]) {
        recording->options.interval = kinds->interval[KIND_CPU];
        cpu_sampler_turn_on(recording->sampler);
    }
    turn_on_others(recording, env);
    return true;
}

static WriterReport with_earlier_runs(const Recording *recording, WriterReport report) {
    sample_ledger_add(&report.ledger, &recording->report.ledger);
    kind_ledgers_add(&report.kind_ledgers, &recording->report.kind_ledgers);
    report.methods_read += recording->report.methods_read;
    return report;
}

void recording_stop(Recording *recording) {
    WriterReport report;
    jfr_sync_stop(&recording->jfr_sync, recording->writer, &recording->config.kinds);
    java_threads_connect(NULL, NULL);
    writer_buffers(recording->writer)->wall_signal = 0;
    bool handlers_done = producer_shut();
    handlers_done &= cpu_sampler_stop(recording->sampler);
    recording->duration += clock_now() - recording->started;
    writer_stop(recording->writer, &report);
    recording->report = with_earlier_runs(recording, report);
    recording->resume.snapshot = report.snapshot;
    recording->is_sampling = false;
    /* Last, as these calls wait for the JVM. */
    allocations_stop();
    live_stop();
    calls_stop();
    if (!handlers_done) {
        recording->sampler = NULL; /* better leaked than freed under a handler */
        recording->writer = NULL;
        recording->has_stuck_handler = true;
    }
    free_run(recording);
}

uint64_t recording_due(const Recording *recording) {
    return MIN(calls_due(), jfr_sync_due(&recording->jfr_sync));
}

void recording_tend(Recording *recording) {
    if (clock_now() >= jfr_sync_due(&recording->jfr_sync)) {
        jfr_sync_collect(&recording->jfr_sync, recording->writer, &recording->config.kinds);
    }
    calls_tend(jvm_current_env(), recording->sampler, &recording->config.kinds);
}

WriterReport recording_flush(Recording *recording, bool for_dump) {
    WriterReport report;
    if (!recording->writer) {
        return recording->report;
    }
    if (for_dump) {
        jfr_sync_collect(&recording->jfr_sync, recording->writer, &recording->config.kinds);
    }
    recording_tend(recording);
    writer_flush(recording->writer, for_dump, FLUSH_TIMEOUT, &report);
    recording->resume.snapshot = report.snapshot;
    return with_earlier_runs(recording, report);
}

uint64_t recording_duration(const Recording *recording) {
    return recording->duration + (recording->writer ? clock_now() - recording->started : 0);
}

void recording_describe(const Recording *recording, const WriterReport *report, Buffer *out) {
    const Options *options = &recording->options;
    bool running = recording->writer != NULL;
    uint64_t duration = recording_duration(recording);
    char path[PATH_MAX] = "";
    if (recording->resume.store) {
        store_path(recording->resume.store, path);
    }
    if (output_is_converted(options)) {
        memcpy(path, options->file, sizeof path);
    }
    const RecordingConfig *config = &recording->config;
    uint64_t interval = config->kinds.interval[KIND_CPU];
    CpuLedger cpu_ledger = {0};
    cpu_ledger_add(&cpu_ledger, &report->ledger, interval);

    buffer_printf(out, "Profiling %s %s", running ? "is running for" : "stopped after",
                  quantity_rounded(QUANTITY_DURATION, duration).text);
    if (interval) {
        buffer_printf(out, ": %" PRIu64 " samples, one for each %s of CPU time, by %s", report->ledger.recorded,
                      quantity_rounded(QUANTITY_DURATION, interval).text, config->engine);
    }
    buffer_printf(out, "\n");
    buffer_printf(out, "File         ");
    unicode_append_printable(out, text_of(*path ? path : "none; `jplumb dump -f FILE` saves the recording"));
    buffer_printf(out, "\nMemory       %s of %s\n", quantity_rounded(QUANTITY_SIZE, memory_used()).text,
                  quantity_rounded(QUANTITY_SIZE, options->memory_limit).text);
    if (interval) {
        cpu_ledger_describe(&cpu_ledger, out);
    }
    kind_ledgers_describe(&report->kind_ledgers, out);
    if (*report->trouble.text) {
        buffer_printf(out, "Trouble      %s\n", report->trouble.text);
    }
    buffer_append_byte(out, '\0');

    buffer_printf(out,
                  "{\"recording\": %" PRIu64 ", \"running\": %s, \"duration_ns\": %" PRIu64
                  ", \"interval_ns\": %" PRIu64 ", \"engine\": \"%s\", \"samples\": %" PRIu64
                  ", \"methods_read\": %" PRIu64 ", \"memory_bytes\": %zu, \"cpu\": ",
                  recording->serial, running ? "true" : "false", duration, interval, config->engine,
                  report->ledger.recorded, report->methods_read, memory_used());
    cpu_ledger_write_json(&cpu_ledger, NULL, &(JsonWriter){.out = out});
    kind_ledgers_write_json(&report->kind_ledgers, &(JsonWriter){.out = out, .needs_comma = true});
    buffer_printf(out, ", \"file\": ");
    unicode_append_json(out, text_of(path));
    buffer_printf(out, ", \"trouble\": ");
    unicode_append_json(out, text_of(report->trouble.text));
    buffer_printf(out, "}");
}

void recording_free(Recording *recording) {
    if (recording) {
        store_release(recording->resume.store);
        memory_free(recording->has_stuck_handler ? NULL : recording, sizeof *recording);
    }
}
