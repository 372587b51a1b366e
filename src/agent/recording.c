#include "agent/recording.h"

#include <stdio.h>
#include <unistd.h>

#include "agent/buffer/memory_shares.h"
#include "agent/buffer/producer.h"
#include "agent/hotspot/compilers.h"
#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/recompile.h"
#include "agent/output.h"
#include "agent/settings.h"
#include "agent/threads/java_threads.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/min_max.h"
#include "os/cgroup.h"
#include "os/clock.h"

#define FLUSH_TIMEOUT (3 * SECOND)

/* Global, because a serial number tells apart all the recordings of this JVM. Under the control lock. */
static struct { uint64_t last_serial; } process;

static uint64_t interval_for_rate(uint64_t rate) {
    uint64_t interval = cgroup_available_millicpus() * MILLISECOND / rate;
    return MAX(interval, LEAST_INTERVAL);
}

Recording *recording_create(const Options *options, int given_file, Error *error) {
    Recording *recording = memory_allocate(sizeof *recording);
    if (!recording) {
        error_set(error, "out of memory");
        close(given_file);
        return NULL;
    }
    recording->options = *options;
    recording->options.interval = options->rate ? interval_for_rate(options->rate) : options->interval;
    recording->serial = ++process.last_serial;
    recording->resume.origin = tick_origin_now();
    bool converted = output_is_converted(options);
    if (converted && !OPTION_GIVEN(options, chunk_size)) {
        recording->options.chunk_size = share_of(options, SHARE_BATCH); /* converting holds two chunks */
    }
    char pattern[PATH_MAX + sizeof INTERIM_SUFFIX];
    snprintf(pattern, sizeof pattern, "%s%s", options->file, converted ? INTERIM_SUFFIX : "");
    StoreSetup setup = {pattern, converted, given_file, jvm_identity(), notice};
    recording->resume.store = store_create(options, setup, error);
    if (!recording->resume.store) {
        recording_free(recording);
        return NULL;
    }
    return recording;
}

static void free_run(Recording *recording) {
    source_set_free(recording->sources);
    thread_tracker_free(recording->tracker);
    if (recording->writer) {
        writer_free(recording->writer);
    }
    recording->sources = NULL;
    recording->tracker = NULL;
    recording->writer = NULL;
}

static bool create_run(Recording *recording, Error *error) {
    const Options *options = &recording->options;
    SourceSet *sources = recording->sources = source_set_create(options, error);
    if (!sources) {
        return false;
    }
    WriterSetup setup = {.options = options,
                         .jvm = jvm_facts(),
                         .resume = &recording->resume,
                         .emitters = sources->emitters,
                         .emitter_count = source_count(),
                         .bytes_per_thread = source_set_bytes_per_thread(),
                         .write_settings = settings_write};
    if (!(recording->writer = writer_create(&setup, error))) {
        return false;
    }
    SampleBuffers *buffers = writer_buffers(recording->writer);
    recording->tracker =
        thread_tracker_create(options, &buffers->threads, sources->listeners, source_count(), error);
    sources->context.writer = recording->writer;
    sources->context.buffers = buffers;
    sources->context.tracker = recording->tracker;
    return recording->tracker != NULL;
}

static void requested_kinds(const Options *options, KindSet *kinds) {
    kind_set_from_options(options, kinds);
    if (options->rate && !OPTION_GIVEN(options, interval)) {
        kinds->interval[KIND_CPU] = interval_for_rate(options->rate);
    }
}

static bool prepare(Recording *recording, const Options *request, RecordingConfig *next, JNIEnv *env,
                    Error *error) {
    return kind_set_check(&next->kinds, error) &&
           source_set_prepare(recording->sources, request, next, env, error);
}

static void start_sources(Recording *recording, JNIEnv *env) {
    SampleBuffers *buffers = writer_buffers(recording->writer);
    producer_open(buffers);
    recording->tracker->takes_requests = true;
    source_set_start(recording->sources, env);
    wake_event_signal(&buffers->writer_wake); /* for the emitters' first ticks */
}

bool recording_run(Recording *recording, const KindSet *asked, JNIEnv *env, Error *error) {
    const Options *options = &recording->options;
    if (options->recompile && !recompile_prepare(env, error)) {
        return false;
    }
    if (options->prevent) {
        compilers_prevent_scrambling(true);
    }
    RecordingConfig next = {*asked, .engine = "none"};
    kind_set_add(&next.kinds, &recording->config.kinds);
    if (next.kinds.interval[KIND_CPU] || kind_set_is_empty(&next.kinds)) {
        next.kinds.interval[KIND_CPU] = options->interval;
    }
    size_t earlier_limit =
        memory_set_limit(options->memory_limit + source_set_extra_memory(options, &next.kinds));
    if (!create_run(recording, error) || !prepare(recording, options, &next, env, error) ||
        !writer_start(recording->writer, &next, error)) {
        free_run(recording);
        memory_set_limit(earlier_limit);
        return false;
    }
    recording->config = next;
    source_set_start_clocks(recording->sources, &recording->config);
    recording->started = clock_now();
    recording->deadline = options->timeout ? recording->started + options->timeout : 0;
    if (!thread_tracker_start(recording->tracker, error)) {
        recording_stop(recording);
        memory_set_limit(earlier_limit);
        return false;
    }
    java_threads_connect(recording->tracker);
    java_threads_update_names(env);
    start_sources(recording, env);
    return true;
}

/* Whether all the options given are ones that only choose kinds and their intervals. */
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
    requested_kinds(options, &named);
    return asks_only_for_kinds(options) && kind_set_add(&kinds, &named);
}

static bool keeps_settings(const Options *options, const KindSet *named, const KindSet *kinds, Error *error) {
    bool sets_cpu = (OPTION_GIVEN(options, interval) || options->rate) && options_event(options) == KIND_CPU;
    FOR_EACH_KIND(id) {
        bool sets_interval = id == KIND_CPU ? sets_cpu : options->record[id] != 0;
        if (sets_interval && kinds->interval[id] != named->interval[id]) {
            return fail(
                error,
                "a kind that is being recorded keeps its interval; to change that, start a new recording");
        }
    }
    return ((!*named->trace || strcmp(named->trace, kinds->trace) == 0) &&
            (!*named->counted || strcmp(named->counted, kinds->counted) == 0)) ||
           fail(error, "a recording keeps its methods and its event; to change them, start a new one");
}

bool recording_add(Recording *recording, const Options *options, JNIEnv *env, Error *error) {
    RecordingConfig next = recording->config;
    KindSet named;
    requested_kinds(options, &named);
    kind_set_add(&next.kinds, &named);
    if (!keeps_settings(options, &named, &next.kinds, error)) {
        return false;
    }
    source_set_collect(recording->sources, false);
    if (!prepare(recording, options, &next, env, error) ||
        !writer_reconfigure(recording->writer, &next, FLUSH_TIMEOUT, error)) {
        source_set_abandon(recording->sources);
        return false;
    }
    recording->config = next;
    if (next.kinds.interval[KIND_CPU]) {
        recording->options.interval = next.kinds.interval[KIND_CPU];
    }
    source_set_start_clocks(recording->sources, &recording->config);
    start_sources(recording, env);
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
    source_set_collect(recording->sources, true);
    bool is_quiet = java_threads_disconnect();
    is_quiet &= producer_shut();
    is_quiet &= thread_tracker_stop(recording->tracker);
    recording->duration += clock_now() - recording->started;
    writer_stop(recording->writer, &report);
    recording->report = with_earlier_runs(recording, report);
    recording->resume.snapshot = report.snapshot;
    source_set_stop(recording->sources); /* last, as it can wait for the JVM */
    if (is_quiet) {
        free_run(recording);
    } else { /* a signal handler or callback may still be using them, so they are leaked */
        recording->sources = NULL;
        recording->tracker = NULL;
        recording->writer = NULL;
        recording->has_stuck_handler = true;
    }
}

uint64_t recording_poll_due(const Recording *recording) {
    return source_set_poll_due(recording->sources);
}

void recording_poll(Recording *recording) {
    source_set_poll(recording->sources, jvm_current_env());
}

WriterReport recording_flush(Recording *recording, bool for_dump) {
    WriterReport report;
    if (!recording->writer) {
        return recording->report;
    }
    if (for_dump) {
        source_set_collect(recording->sources, false);
    }
    recording_poll(recording);
    writer_flush(recording->writer, for_dump, FLUSH_TIMEOUT, &report);
    recording->resume.snapshot = report.snapshot;
    return with_earlier_runs(recording, report);
}

uint64_t recording_duration(const Recording *recording) {
    return recording->duration + (recording->writer ? clock_now() - recording->started : 0);
}

void recording_free(Recording *recording) {
    if (recording) {
        store_release(recording->resume.store);
        memory_free(recording->has_stuck_handler ? NULL : recording, sizeof *recording);
    }
}
