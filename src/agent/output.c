#include "agent/output.h"

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/pattern.h"
#include "os/clock.h"
#include "os/file.h"
#include "report/format.h"
#include "report/report.h"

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

bool output_check_writable(const Options *options, Error *error) {
    char path[PATH_MAX];
    Draft draft = {.fd = -1};
    bool writable = pattern_expand(options->file, getpid(), 0, path, error) && draft_open(&draft, path, error);
    draft_discard(&draft);
    return writable;
}

static bool save_recording(Store *store, Excerpt excerpt, const char *path, Error *error) {
    Draft draft;
    if (!draft_open(&draft, path, error) || !store_dump(store, excerpt, draft.fd, error)) {
        draft_discard(&draft);
        return false;
    }
    return draft_publish(&draft, error) && close(draft.fd) == 0;
}

static bool has_samples(const Profile *profile) {
    bool any = false;
    for (SeriesId id = 0; id < SERIES_COUNT; id++) {
        any |= profile->series[id].sum.count > 0;
    }
    return any;
}

/* A program that asks for a profile is not failed because nothing happened. */
static bool write_profile(const Profile *profile, Format format, Sink *out, Error *error) {
    SeriesId series;
    if (profile_choose(profile, &series, error)) {
        return report_write(profile, series, format, out, error);
    }
    if (format != FORMAT_COLLAPSED && format != FORMAT_PPROF && format != FORMAT_OTLP) {
        buffer_printf(&out->text, "There are no samples to show.\n");
    }
    log_message(LOG_WARN, "%s", error->text);
    return !has_samples(profile);
}

bool output_write_profile(int recording, const Options *options, Sink *out, Error *error) {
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

static bool save_converted(Store *store, Excerpt excerpt, const Options *options, const char *path,
                           Error *error) {
    Draft draft = {.fd = -1};
    int scratch = file_open_scratch(error);
    bool made = scratch >= 0 && store_dump(store, excerpt, scratch, error) && draft_open(&draft, path, error) &&
                output_write_profile(scratch, options,
                                     &(Sink){sink_write_to_descriptor, &draft.fd, .text = {0}}, error);
    close(scratch);
    if (!made) {
        draft_discard(&draft);
    }
    return made && draft_publish(&draft, error) && close(draft.fd) == 0;
}

bool output_save_text(const Options *options, Text text, Error *error) {
    char path[PATH_MAX];
    Draft draft = {.fd = -1};
    if (!pattern_expand(options->file, getpid(), 0, path, error) || !draft_open(&draft, path, error) ||
        !sink_write_to_descriptor(&draft.fd, text, error)) {
        draft_discard(&draft);
        return false;
    }
    return draft_publish(&draft, error) && close(draft.fd) == 0;
}

bool output_save(const Continuity *recording, const Options *options, int file, Error *error) {
    static atomic_uint dumps;
    char path[PATH_MAX + 8];
    memcpy(path, options->file, PATH_MAX);
    if (file < 0 && !pattern_expand(options->file, getpid(), dumps++, path, error)) {
        return false;
    }
    if (store_is_at(recording->store, path)) {
        return (!options->last && !output_is_converted(options)) ||
               fail(error, "%s is the recording itself; give the dump another name", path);
    }
    if (recording->store->has_discarded && recording->store->has_default_limit && !recording->store->max_age &&
        !options->last) {
        log_message(LOG_WARN,
                    "the recording outgrew its room in /tmp, so %s lacks its beginning; record to a .jfr file, "
                    "or set 'maxsize'",
                    *path ? path : "the dump");
    }
    uint64_t ticks = clock_now() - recording->origin;
    Excerpt excerpt = {!options->last          ? 0
                       : options->last < ticks ? ticks - options->last
                                               : 1,
                       recording->census};
    if (file >= 0) {
        return store_dump(recording->store, excerpt, file, error);
    }
    if (!output_is_converted(options)) {
        return save_recording(recording->store, excerpt, path, error);
    }
    if (save_converted(recording->store, excerpt, options, path, error)) {
        return true;
    }
    /* A large profile may not fit in 'memlimit', but its recording always does. */
    size_t length = strlen(path);
    memcpy(path + length, ".jfr", sizeof ".jfr");
    bool kept = save_recording(recording->store, excerpt, path, &(Error){""});
    return fail(error, "cannot make %.*s: %s%s%s", (int)length, path, error->text,
                kept ? "; the recording is in " : "", kept ? path : "");
}
