#include "agent/output.h"

#include <stdio.h>
#include <unistd.h>

#include "agent/jvmti/jvm.h"
#include "agent/jvmti/notices.h"
#include "analysis/choice.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "jfr/provenance.h"
#include "os/clock.h"
#include "os/file.h"
#include "profile/load.h"
#include "report/format.h"
#include "report/report.h"

/* Global, because outputs are made outside the control lock, and the JVM's exit must find an unfinished one. */
static struct {
    atomic_uint dumps;              /* numbers the files, across recordings */
    pthread_mutex_t lock;           /* for the rest */
    char final_temporary[PATH_MAX]; /* the temporary file of the final output that is being made; else empty */
    char final_recording[PATH_MAX]; /* the recording that it is made from */
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool output_check_format(const Options *options, Error *error) {
    Format format;
    return format_of_recording(options, &format, error) &&
           (!format_is_packed(options->file) ||
            fail(error, "the agent does not write gzip; `jplumb convert` does"));
}

static Format format_in(const Options *options) {
    Format format = FORMAT_JFR;
    format_of_recording(options, &format, &(Error){""});
    return format;
}

bool output_is_converted(const Options *options) {
    return *options->file && format_in(options) != FORMAT_JFR;
}

static ReplacePolicy policy_for(const Options *options, Purpose purpose) {
    return (ReplacePolicy){provenance_of, purpose, options->force, jvm_identity(), .warn = notice};
}

static bool open_output(TempFile *temp, const Options *options, const char *path, Error *error) {
    ReplacePolicy policy = policy_for(options, WRITES_OUTPUT);
    return file_rule_open(temp, path, &policy, error);
}

/* Publishes the temporary file if it is complete, and else discards it. */
static bool publish_or_discard(TempFile *temp, bool is_complete, ReplacePolicy policy, Error *error) {
    if (!is_complete) {
        temp_file_discard(temp);
    }
    return is_complete && file_rule_publish(temp, &policy, error) && close(temp->fd) == 0;
}

bool output_check_writable(const Options *options, Error *error) {
    ReplacePolicy policy = policy_for(options, WRITES_OUTPUT);
    return file_rule_check(options->file, &policy, error);
}

/* Sets `path` to the name that the file was published under. */
static bool save_recording(Store *store, Excerpt excerpt, const Options *options, char *path, Error *error) {
    TempFile temp;
    bool is_dumped = temp_file_open(&temp, path, error) && store_dump(store, excerpt, temp.fd, error);
    bool is_saved = publish_or_discard(&temp, is_dumped, policy_for(options, WRITES_RECORDING), error);
    if (is_saved) {
        memcpy(path, temp.path, PATH_MAX);
    }
    return is_saved;
}

static bool has_samples(const Profile *profile) {
    bool any = false;
    FOR_EACH_SERIES(series, profile) {
        any |= series->sum.count > 0;
    }
    return any;
}

/* An empty profile is no error: a program that asks for one must not fail because nothing was sampled. */
static bool write_profile(const Profile *profile, Format format, Sink *out, Error *error) {
    const Series *series;
    if (profile_choose(profile, &series, error)) {
        return report_write(profile, series, format, out, error);
    }
    if (format_is_for_people(format)) {
        buffer_printf(&out->text, "There are no samples to show.\n");
    }
    log_message(LOG_WARN, "%s", error->text);
    return !has_samples(profile) || profile_shows_ttsp(profile);
}

static bool convert(int recording, const Options *options, Sink *out, Error *error) {
    Format format = format_in(options);
    Stream stream = stream_of_descriptor("the recording", &recording);
    Profile *profile = memory_allocate(sizeof *profile);
    if (!profile) {
        return fail(error, "out of memory");
    }
    lseek(recording, 0, SEEK_SET);
    bool converted = profile_init(profile, options, report_detail(format, options), error) &&
                     profile_read(profile, &stream, error);
    stream_free(&stream);
    profile_finish(profile);
    converted = converted && (!profile->failed || fail(error, "out of memory")) &&
                write_profile(profile, format, out, error);
    profile_free(profile);
    memory_free(profile, sizeof *profile);
    return sink_finish(out, converted ? error : &(Error){""}) && converted;
}

bool output_write_profile(int recording, const Options *options, Sink *out, Error *error) {
    memory_begin_report();
    bool is_converted = convert(recording, options, out, error);
    memory_end_report();
    return is_converted;
}

static void set_final_output(Store *store, const TempFile *temp) {
    pthread_mutex_lock(&process.lock);
    snprintf(process.final_temporary, sizeof process.final_temporary, "%s", temp ? temp->temporary : "");
    store_path(store, process.final_recording);
    pthread_mutex_unlock(&process.lock);
}

void output_abandon(void) {
    pthread_mutex_lock(&process.lock);
    if (*process.final_temporary) {
        unlink(process.final_temporary);
        log_message(LOG_WARN, "the JVM exits before the output is made; `jplumb convert` makes it from %s",
                    process.final_recording);
    }
    pthread_mutex_unlock(&process.lock);
}

static bool save_converted(Store *store, Excerpt excerpt, const Options *options, const char *path,
                           bool is_final, Error *error) {
    TempFile temp;
    if (!open_output(&temp, options, path, error)) {
        return false;
    }
    if (is_final) {
        set_final_output(store, &temp);
    }
    int scratch = file_open_scratch(error);
    bool made =
        scratch >= 0 && store_dump(store, excerpt, scratch, error) &&
        output_write_profile(scratch, options, &(Sink){sink_write_to_descriptor, &temp.fd, .text = {0}}, error);
    close(scratch);
    made = publish_or_discard(&temp, made, policy_for(options, WRITES_OUTPUT), error);
    if (is_final) {
        set_final_output(store, NULL);
    }
    return made;
}

bool output_save_text(const Options *options, Text text, Error *error) {
    char path[PATH_MAX];
    TempFile temp = {.fd = -1};
    bool is_written = pattern_expand(options->file, getpid(), 0, path, error) &&
                      open_output(&temp, options, path, error) &&
                      sink_write_to_descriptor(&temp.fd, text, error);
    return publish_or_discard(&temp, is_written, policy_for(options, WRITES_OUTPUT), error);
}

/* Converting a large profile may not fit in 'memlimit'. The recording is then kept, which always works. */
static bool convert_or_keep(Store *store, Excerpt excerpt, const Options *options, const char *path,
                            bool is_final, Error *error) {
    char kept[PATH_MAX + sizeof INTERIM_SUFFIX];
    if (save_converted(store, excerpt, options, path, is_final, error)) {
        if (is_final) {
            store_remove(store);
        }
        return true;
    }
    snprintf(kept, sizeof kept, "%s" INTERIM_SUFFIX, path);
    bool is_kept = (is_final || store_is_at(store, kept)) && store_is_in_place(store, &(Error){""});
    if (is_kept) {
        store_path(store, kept);
    } else {
        is_kept = save_recording(store, excerpt, options, kept, &(Error){""});
    }
    return fail(error, "cannot make %s: %s%s%s", path, error->text, is_kept ? "; the recording is in " : "",
                is_kept ? kept : "");
}

bool output_save(const ResumeState *recording, const Options *options, int file, bool is_final, Error *error) {
    char path[PATH_MAX];
    Store *store = recording->store;
    memcpy(path, options->file, PATH_MAX);
    if (file < 0 && !pattern_expand(options->file, getpid(), process.dumps++, path, error)) {
        return false;
    }
    if (is_final && store->has_other_name && !pattern_insert_number(path, "-", (uint64_t)getpid(), error)) {
        return false;
    }
    if (store_is_at(store, path)) {
        return (!options->last && !output_is_converted(options)) ||
               fail(error, "%s is the recording itself; give the dump another name", path);
    }
    if (store->has_discarded && store->has_default_limit && !store->max_age && !options->last) {
        log_message(LOG_WARN,
                    "the recording outgrew its 320 MB, so %s lacks its beginning; record to a .jfr file, "
                    "or set 'maxsize'",
                    *path ? path : "the dump");
    }
    uint64_t ticks = clock_now() - recording->origin.monotonic;
    Excerpt excerpt = {!options->last          ? 0
                       : options->last < ticks ? ticks - options->last
                                               : 1,
                       recording->snapshot};
    return file >= 0                      ? store_dump(store, excerpt, file, error)
           : output_is_converted(options) ? convert_or_keep(store, excerpt, options, path, is_final, error)
                                          : save_recording(store, excerpt, options, path, error);
}
