#include "agent/control.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "agent/jvmti/service_thread.h"
#include "agent/output.h"
#include "agent/process_hooks.h"
#include "agent/recording.h"
#include "agent/status.h"
#include "agent/threads/java_threads.h"
#include "base/json.h"
#include "base/log.h"
#include "base/min_max.h"
#include "base/pattern.h"
#include "os/clock.h"
#include "os/thread.h"

#define EXIT_TIMEOUT (10 * SECOND)

/* The JDK's recorder can run the application's code while we hold the control lock, and that code may be
 * waiting for the thread that wants the lock. */
#define LOCK_TIMEOUT (20 * SECOND)

/* Global, because a JVM has one recording at a time, and requests for it come from any thread. */
static struct {
    pthread_mutex_t lock; /* the control lock, for the rest */
    Recording *recording; /* the latest, running or not */
    bool timed_out;       /* it reached its timeout, and no stop has been asked for since */
    bool shut_down;
    Options options_before_resume; /* too large for the caller's stack */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool is_running(void) {
    return process.recording && process.recording->writer;
}

static bool is_overdue(void) {
    return is_running() && process.recording->deadline && clock_now() >= process.recording->deadline;
}

/* Whether the request names the recording's own output file, and that is one that is converted from JFR. */
static bool asks_for_own_output(ControlRequest request) {
    return process.recording && request.file < 0 && output_is_converted(&process.recording->options) &&
           strcmp(request.options->file, process.recording->options.file) == 0;
}

/* Stops the recording. If its file is not JFR, it is converted now, unless the caller will do that. */
static void finish(bool caller_converts) {
    Error error;
    recording_stop(process.recording);
    if (!caller_converts && process.recording->resume.store &&
        output_is_converted(&process.recording->options) &&
        !output_save(&process.recording->resume, &process.recording->options, -1, true, &error)) {
        log_message(LOG_ERROR, "%s", error.text);
    }
}

/* Polls the recording, and stops it at its timeout. Returns when to poll again, or 0 if none is running. */
static uint64_t poll_recording(bool may_stop) {
    JNIEnv *env = may_stop ? jvm_current_env() : NULL;
    pthread_mutex_lock(&process.lock);
    if (may_stop && is_overdue()) {
        pthread_mutex_unlock(&process.lock);
        process_hooks_before_request(env, ACTION_STOP, NULL);
        pthread_mutex_lock(&process.lock);
    }
    if (may_stop && is_overdue()) {
        finish(false);
        process.timed_out = true;
    }
    if (may_stop && is_running() && clock_now() >= recording_poll_due(process.recording)) {
        recording_poll(process.recording);
    }
    uint64_t next = !is_running() ? 0
                                  : MIN(process.recording->deadline ? process.recording->deadline : UINT64_MAX,
                                        recording_poll_due(process.recording));
    bool is_exiting = process.shut_down; /* then the classes need no restoring */
    pthread_mutex_unlock(&process.lock);
    if (!is_exiting) {
        process_hooks_do_deferred_work(env);
    }
    notices_log();
    return next;
}

static const ServiceTasks service_tasks = {poll_recording, process_hooks_need_maintenance,
                                           process_hooks_maintain, java_threads_review_names};

static void reply_with_serial(Buffer *reply, const char *line, uint64_t serial) {
    JsonWriter json = {.out = reply};
    buffer_printf(reply, "%s\n%c", line, '\0');
    json_begin_object(&json, NULL);
    json_uint(&json, "recording", serial);
    json_end_object(&json);
}

static void reply_inactive(Buffer *reply) {
    JsonWriter json = {.out = reply};
    buffer_printf(reply, "Profiler is not active\n%c", '\0');
    json_begin_object(&json, NULL);
    json_bool(&json, "running", false);
    json_end_object(&json);
}

static bool run(Recording *which, const KindSet *asked, ControlRequest request, Error *error) {
    const Options *options = &which->options;
    LogLevel level = options->quiet ? MAX(options->log_level, LOG_WARN) : options->log_level;
    char log_path[PATH_MAX];
    log_never_block();
    if (!pattern_expand(options->log, getpid(), 0, log_path, error) || !log_configure(log_path, level, error) ||
        !recording_run(which, asked, request.env, error)) {
        return false;
    }
    if (!service_thread_start(&service_tasks, error)) {
        recording_stop(which);
        return false;
    }
    process.timed_out = false;
    reply_with_serial(request.reply, "Profiling started", which->serial);
    return true;
}

static bool start(ControlRequest request, Error *error) {
    if (!output_check_format(request.options, error) || !options_check(request.options, error) ||
        (output_is_converted(request.options) && !output_check_writable(request.options, error))) {
        return false;
    }
    Recording *fresh = recording_create(request.options, fcntl(request.file, F_DUPFD_CLOEXEC, 0), error);
    KindSet asked;
    kind_set_from_options(request.options, &asked);
    if (!fresh || !run(fresh, &asked, request, error)) {
        recording_free(fresh);
        return false;
    }
    recording_free(process.recording);
    process.recording = fresh;
    return true;
}

static bool resume(ControlRequest request, Error *error) {
    Options *options = request.options;
    if (!process.recording || !process.recording->resume.store ||
        (*options->file && strcmp(options->file, process.recording->options.file) != 0)) {
        return start(request, error);
    }
    if (!options_check(options, error)) {
        return false;
    }
    const Options *earlier = &process.recording->options;
    uint64_t timeout = options->timeout;
    bool keeps_interval = !OPTION_GIVEN(options, interval) || options_event(options) != KIND_CPU;
    KindSet asked;
    kind_set_from_options(options, &asked);
    options_inherit(options, earlier);
    options->timeout = timeout;
    options->format = earlier->format;
    options->chunk_size = OPTION_GIVEN(options, chunk_size) ? options->chunk_size : earlier->chunk_size;
    memcpy(options->file, earlier->file, sizeof options->file);
    options->interval = keeps_interval ? earlier->interval : options->interval;
    if (options->interval != earlier->interval || options->rate != earlier->rate ||
        options->loop != earlier->loop || options->max_age != earlier->max_age ||
        options->max_size != earlier->max_size) {
        return fail(
            error, "a recording keeps its interval, loop, maxage and maxsize; to change them, start a new one");
    }
    process.options_before_resume = process.recording->options;
    process.recording->options = *options;
    if (!run(process.recording, &asked, request, error)) {
        process.recording->options = process.options_before_resume;
        return false;
    }
    return true;
}

static bool add_kinds(ControlRequest request, Error *error) {
    if (!options_check(request.options, error) ||
        !recording_add(process.recording, request.options, request.env, error)) {
        return false;
    }
    reply_with_serial(request.reply, "Added to the running recording", process.recording->serial);
    return true;
}

static bool describe(ControlRequest request, Error *error) {
    WriterReport report = recording_flush(process.recording, request.options->action == ACTION_DUMP);
    Action action = (Action)request.options->action;
    Store *store = process.recording->resume.store;
    bool is_incomplete = *report.write_error.text;
    bool is_misplaced = !is_incomplete && store && !store_is_in_place(store, &report.write_error);
    bool is_saved =
        request.file >= 0 || *request.options->file || output_is_converted(&process.recording->options);
    status_describe(process.recording, &report, request.reply);
    if (action != ACTION_STATUS && is_incomplete) {
        return fail(error, "the recording's end is missing: %s", report.write_error.text);
    }
    return action != ACTION_STOP || !is_misplaced || is_saved || fail(error, "%s", report.write_error.text);
}

static bool stop(ControlRequest request, Error *error) {
    if (is_running()) {
        finish(asks_for_own_output(request));
    } else if (!process.timed_out && !(process.recording && request.options->recording)) {
        return fail(error, "Profiler is not active");
    }
    process.timed_out = false;
    return describe(request, error);
}

static bool fits_recording(const Options *options, Error *error) {
    if (options->roots && !(is_running() && process.recording->config.kinds.interval[KIND_LIVE])) {
        return fail(error, "'roots' needs a recording with 'live' that is still running");
    }
    return options->action != ACTION_STOP || !process.recording || !options->recording ||
           options->recording == process.recording->serial ||
           fail(error, "this recording was stopped, and another has been started");
}

static bool dispatch(ControlRequest request, Error *error) {
    Action action = (Action)request.options->action;
    bool starts = action == ACTION_START || action == ACTION_RESUME;
    if (!starts && !fits_recording(request.options, error)) {
        return false;
    }
    if (starts && is_running() && request.file < 0 && recording_can_add(process.recording, request.options)) {
        return add_kinds(request, error);
    }
    if (starts && (process.shut_down || is_running())) {
        return fail(error, process.shut_down ? "the JVM is exiting"
                                             : "Profiler already started; `jplumb stop` ends that recording");
    }
    switch (action) {
    case ACTION_START: return start(request, error);
    case ACTION_RESUME: return resume(request, error);
    case ACTION_STOP: return stop(request, error);
    case ACTION_DUMP:
        return process.recording ? describe(request, error) : fail(error, "Profiler has not started");
    case ACTION_LIST: process_hooks_list(request.reply); return true;
    case ACTION_VERSION: buffer_printf(request.reply, JPLUMB_VERSION); return true;
    case ACTION_STATUS:
        if (!process.recording) {
            reply_inactive(request.reply);
        }
        return !process.recording || describe(request, error);
    default: return fail(error, "nothing to do: the options name no action, such as 'start'");
    }
}

static bool take_lock(Error *error) {
    return mutex_lock_by(&process.lock, clock_now() + LOCK_TIMEOUT) ||
           fail(error, "the profiler is busy with another request");
}

/* The sources get ready for a stop before it has the lock, and that can't be undone. So it is checked first. */
static bool check_stop(const Options *options, Error *error) {
    if (!take_lock(error)) {
        return false;
    }
    bool fits = fits_recording(options, error);
    pthread_mutex_unlock(&process.lock);
    return fits;
}

bool control_execute(ControlRequest request, Error *error) {
    Action action = (Action)request.options->action;
    bool saves =
        (action == ACTION_STOP || action == ACTION_DUMP) && (request.file >= 0 || *request.options->file);
    if ((saves && !output_check_format(request.options, error)) ||
        (action == ACTION_STOP && !check_stop(request.options, error))) {
        return false;
    }
    process_hooks_before_request(request.env, action, request.options);
    if (!take_lock(error)) {
        return false;
    }
    bool done = dispatch(request, error);
    bool is_final = !is_running() && !request.options->last && asks_for_own_output(request);
    /* A write error does not prevent the dump: with a full disk, a dump to another one is what the user
     * needs. */
    bool is_described = request.reply->size > 0 || request.reply->failed;
    bool has_data = saves && is_described && process.recording->resume.store;
    ResumeState saved = has_data ? process.recording->resume : (ResumeState){0};
    if (has_data) {
        store_share(saved.store);
    }
    pthread_mutex_unlock(&process.lock);
    process_hooks_do_deferred_work(request.env);
    service_thread_wake();
    options_warn_of_ignored(request.options);
    if (has_data) {
        /* Outside the lock, or a stalled disk would keep the JVM from exiting. */
        done = output_save(&saved, request.options, request.file, is_final, error) && done;
        store_release(saved.store);
    }
    notices_log();
    if (done) {
        notices_prepend_to_reply(request.reply);
    }
    return done;
}

RecordingProgress control_progress(void) {
    RecordingProgress progress = {0};
    if (!take_lock(&(Error){""})) {
        return progress;
    }
    if (process.recording) {
        WriterReport report = recording_flush(process.recording, false);
        progress = (RecordingProgress){true, is_running(), process.recording->config.kinds.interval[KIND_LIVE],
                                       recording_duration(process.recording),
                                       status_count_samples(process.recording, &report)};
    }
    pthread_mutex_unlock(&process.lock);
    return progress;
}

/* If the argument is not NULL, the recording is not converted to the format that was asked for. */
static void *finish_at_exit(void *skips_conversion) {
    pthread_mutex_lock(&process.lock);
    process.shut_down = true;
    if (is_running() && skips_conversion && output_is_converted(&process.recording->options)) {
        log_message(LOG_WARN,
                    "cannot start a thread to make %s; use `jplumb convert` on the recording beside it",
                    process.recording->options.file);
    }
    if (is_running()) {
        finish(skips_conversion != NULL);
    }
    pthread_mutex_unlock(&process.lock);
    notices_log();
    return NULL;
}

/* Tests whether the disk responds, with a flush, which has a timeout. */
static bool is_safe_to_finish(void) {
    if (!mutex_lock_by(&process.lock, clock_now() + SECOND)) {
        return false;
    }
    bool answers = !is_running() || !*recording_flush(process.recording, false).write_error.text;
    pthread_mutex_unlock(&process.lock);
    return answers;
}

/* Finishes on another thread and waits with a timeout, because a disk can stall for ever, and a report can take
 * long. The recording is valid even if it is not finished. */
void control_shut_down(JNIEnv *env) {
    pthread_t thread;
    process_hooks_before_request(env, ACTION_STOP, NULL); /* must run on a Java thread */
    uint64_t deadline = clock_now() + EXIT_TIMEOUT;
    if (!thread_start(&thread, "jplumb exit", finish_at_exit, NULL, &(Error){""})) {
        if (is_safe_to_finish()) {
            finish_at_exit(&(bool){true});
        }
    } else if (!thread_join_by(thread, deadline)) {
        output_abandon();
    }
}
