#include "agent/recording.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#include "agent/java_threads.h"
#include "agent/jvm.h"
#include "agent/output.h"
#include "agent/recompile.h"
#include "base/memory.h"
#include "base/unicode.h"
#include "hotspot/compilers.h"
#include "os/clock.h"
#include "record/shares.h"

#define FLUSH_PATIENCE (3 * SECOND)

static uint64_t interval_for_rate(uint64_t rate) {
    uint64_t interval = proc_available_millicpus() * MILLISECOND / rate;
    return MAX(interval, option_find("interval", FOR_RECORDING, &(Error){""})->least);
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
    recording->continuity.origin = clock_now();
    bool converted = output_is_converted(options);
    if (converted && !OPTION_GIVEN(options, chunk_size)) {
        recording->options.chunk_size = share_of(options, SHARE_BATCH); /* converting holds two chunks */
    }
    recording->continuity.store =
        store_create(options, converted ? "" : options->file, clock_read(CLOCK_REALTIME), handed_file, error);
    if (!recording->continuity.store) {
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

bool recording_run(Recording *recording, JNIEnv *env, Error *error) {
    const Options *options = &recording->options;
    if (options->recompile && !recompile_prepare(env, error)) {
        return false;
    }
    if (options->prevent) {
        compilers_prevent_scrambling(true);
    }
    memory_set_limit(options->memory_limit);
    recording->writer =
        writer_create(options, jvm_facts(), &recording->continuity, cpu_sampler_bytes_for_a_thread(), error);
    Inbox *inbox = recording->writer ? writer_inbox(recording->writer) : NULL;
    recording->sampler = inbox ? cpu_sampler_create(options, inbox, error) : NULL;
    recording->engine = recording->sampler ? cpu_sampler_engine(recording->sampler) : NULL;
    if (!recording->sampler || !writer_start(recording->writer, recording->engine, error)) {
        free_run(recording);
        return false;
    }
    recording->started = clock_now();
    recording->deadline = options->timeout ? recording->started + options->timeout : 0;
    if (!cpu_sampler_start(recording->sampler, error)) {
        recording_stop(recording);
        return false;
    }
    java_threads_connect(recording->sampler, &inbox->roster);
    java_threads_update_names(env);
    return true;
}

static WriterReport with_earlier_runs(const Recording *recording, WriterReport report) {
    tally_add(&report.tally, &recording->report.tally);
    report.methods_read += recording->report.methods_read;
    return report;
}

void recording_stop(Recording *recording) {
    WriterReport report;
    java_threads_connect(NULL, NULL);
    bool handlers_done = cpu_sampler_stop(recording->sampler);
    recording->duration += clock_now() - recording->started;
    writer_stop(recording->writer, &report);
    recording->report = with_earlier_runs(recording, report);
    if (!handlers_done) {
        recording->sampler = NULL; /* better leaked than freed under a handler */
        recording->writer = NULL;
        recording->has_stuck_handler = true;
    }
    free_run(recording);
}

WriterReport recording_flush(Recording *recording) {
    WriterReport report;
    if (!recording->writer) {
        return recording->report;
    }
    writer_flush(recording->writer, clock_now() + FLUSH_PATIENCE, &report);
    return with_earlier_runs(recording, report);
}

void recording_describe(const Recording *recording, const WriterReport *report, Buffer *out) {
    const Options *options = &recording->options;
    bool running = recording->writer != NULL;
    uint64_t duration = recording->duration + (running ? clock_now() - recording->started : 0);
    char path[PATH_MAX] = "";
    if (recording->continuity.store) {
        store_path(recording->continuity.store, path);
    }
    if (output_is_converted(options)) {
        memcpy(path, options->file, sizeof path);
    }
    Balance balance = {0};
    balance_add(&balance, &report->tally, options->interval);

    buffer_printf(out, "Profiling %s %s: %" PRIu64 " samples, one for each %s of CPU time, by %s\n",
                  running ? "is running for" : "stopped after",
                  quantity_rounded(QUANTITY_DURATION, duration).text, report->tally.recorded,
                  quantity_rounded(QUANTITY_DURATION, options->interval).text, recording->engine);
    buffer_printf(out, "File         ");
    unicode_append_printable(out, text_of(*path ? path : "none; `jplumb dump -f FILE` saves the recording"));
    buffer_printf(out, "\nMemory       %s of %s\n", quantity_rounded(QUANTITY_SIZE, memory_used()).text,
                  quantity_rounded(QUANTITY_SIZE, options->memory_limit).text);
    balance_describe(&balance, out);
    if (*report->trouble.text) {
        buffer_printf(out, "Trouble      %s\n", report->trouble.text);
    }
    buffer_append_byte(out, '\0');

    buffer_printf(out,
                  "{\"recording\": %" PRIu64 ", \"running\": %s, \"duration_ns\": %" PRIu64
                  ", \"interval_ns\": %" PRIu64 ", \"engine\": \"%s\", \"samples\": %" PRIu64
                  ", \"methods_read\": %" PRIu64 ", \"memory_bytes\": %zu, \"cpu\": ",
                  recording->serial, running ? "true" : "false", duration, options->interval, recording->engine,
                  report->tally.recorded, report->methods_read, memory_used());
    balance_write_json(&balance, out);
    buffer_printf(out, ", \"file\": ");
    unicode_append_json(out, text_of(path));
    buffer_printf(out, ", \"trouble\": ");
    unicode_append_json(out, text_of(report->trouble.text));
    buffer_printf(out, "}");
}

void recording_free(Recording *recording) {
    if (recording) {
        store_release(recording->continuity.store);
        memory_free(recording->has_stuck_handler ? NULL : recording, sizeof *recording);
    }
}
