#include "cli/output.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "audit/audit.h"
#include "cli/page.h"
#include "jfr/provenance.h"
#include "jfr/reader.h"
#include "os/file.h"
#include "report/format.h"
#include "report/jfr_rewrite.h"
#include "report/report.h"

/* Global because a signal handler reads it. */
static const TempFile *volatile unfinished;

static void remove_and_die(int signal_number) {
    if (unfinished) {
        unlink(unfinished->temporary);
    }
    signal(signal_number, SIG_DFL);
    raise(signal_number);
}

static void report_lost_input(int signal_number, siginfo_t *info, void *context) {
    static const char message[] = "jplumb: a file was cut short, or its disk failed, while it was being read\n";
    (void)context;
    if (info->si_code != BUS_ADRERR) {
        remove_and_die(signal_number);
        return;
    }
    if (unfinished) {
        unlink(unfinished->temporary);
    }
    sink_write_to_descriptor(&(int){STDERR_FILENO}, (Text){message, sizeof message - 1}, &(Error){""});
    _exit(EXIT_FAILURE);
}

void output_fail_if_input_is_lost(void) {
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = report_lost_input, .sa_flags = SA_SIGINFO}, NULL);
}

void output_remove_if_killed(const TempFile *temp) {
    static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
    unfinished = temp;
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
        if (signal(stop_signals[i], remove_and_die) == SIG_IGN) {
            signal(stop_signals[i], SIG_IGN);
        }
    }
}

static bool write_bytes(void *target, Text bytes, Error *error) {
    Output *output = target;
    bool written = output->compressor
                       ? archive_write_data(output->compressor, bytes.data, bytes.size) == (ssize_t)bytes.size
                       : sink_write_to_descriptor(&output->fd, bytes, error);
    return written || fail(error, "cannot write %s: %m", output->name);
}

static bool begin_compressing(Output *output) {
    struct archive *compressor = output->compressor = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    if (entry) {
        archive_entry_set_filetype(entry, AE_IFREG);
    }
    bool begun = compressor && entry && archive_write_add_filter_gzip(compressor) == ARCHIVE_OK &&
                 archive_write_set_format_raw(compressor) == ARCHIVE_OK &&
                 archive_write_set_bytes_in_last_block(compressor, 1) == ARCHIVE_OK &&
                 archive_write_open_fd(compressor, output->fd) == ARCHIVE_OK &&
                 archive_write_header(compressor, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return begun;
}

static bool copy_start(void *scratch, Stream *stream, Error *error) {
    Text start = stream_peek(stream, MEGABYTE);
    return !reader_recognizes(stream) || file_write_at(*(int *)scratch, start.data, start.size, 0) ||
           fail(error, "cannot write in /tmp: %m");
}

/* Like provenance_of, but looks inside a compressed file too. */
static Provenance identify(int fd) {
    Error error;
    Provenance found = provenance_of(fd);
    int scratch = found.author == AUTHOR_NONE ? file_open_scratch(&error) : -1;
    if (scratch >= 0) {
        inputs_read_descriptor(fd, "", (InputReader){copy_start, &scratch, NULL}, &error);
        found = provenance_of(scratch);
        found.is_compressed = true;
        close(scratch);
    }
    return found;
}

ReplacePolicy output_policy(const Options *options, Format recorded_as) {
    return (ReplacePolicy){identify, recorded_as == FORMAT_JFR ? WRITES_RECORDING : WRITES_OUTPUT,
                           .force = options->force};
}

bool output_open(Output *output, const char *path, const ReplacePolicy *policy, Error *error) {
    struct stat status;
    *output =
        (Output){.sink = {write_bytes, output, .text = {0}}, .name = path, .temp.fd = -1, .policy = policy};
    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0) {
        output->name = "to standard output";
        output->fd = dup(STDOUT_FILENO);
    } else if (text_starts_with(text_of(path), "/dev/") && stat(path, &status) == 0 &&
               (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))) {
        output->fd = open(path, O_WRONLY | O_CLOEXEC);
    } else if (file_rule_open(&output->temp, path, policy, error)) {
        output->fd = output->temp.fd;
        output_remove_if_killed(&output->temp);
    } else {
        return false;
    }
    return (output->fd >= 0 && (!format_is_packed(path) || begin_compressing(output))) ||
           output_close(output, fail(error, "cannot write %s: %m", path), error);
}

bool output_close(Output *output, bool complete, Error *error) {
    Error ignored;
    complete = sink_finish(&output->sink, complete ? error : &ignored) && complete;
    if (output->compressor) {
        complete = complete && (archive_write_close(output->compressor) == ARCHIVE_OK ||
                                fail(error, "cannot write %s: %m", output->name));
        archive_write_free(output->compressor);
    }
    if (output->temp.fd < 0 ||
        (complete && (complete = file_rule_publish(&output->temp, output->policy, error)))) {
        close(output->fd);
    } else {
        temp_file_discard(&output->temp);
    }
    output_remove_if_killed(NULL);
    return complete;
}

static bool merge_chunk(void *state, const Chunk *chunk, Error *error) {
    Rewriter *rewriter = state;
    if (!rewriter_add_chunk(rewriter, chunk, error)) {
        rewriter->out->error = *error; /* fatal, even for one file of a folder */
    }
    return !*rewriter->out->error.text;
}

static bool merge_one(void *rewriter, Stream *stream, Error *error) {
    return stream_conclude(stream, reader_read(stream, (ChunkVisitor){merge_chunk, rewriter, NULL}, error),
                           NULL, error);
}

static bool write_recording(Inputs *inputs, const Options *options, Output *output, Error *error) {
    Window window = {0};
    TimeRange whole;
    if (options->kind || *options->source || *options->include || *options->exclude || options->state ||
        options->hide_idle || OPTION_GIVEN(options, latency) || *options->span) {
        return fail(error, "JFR output keeps events of every kind; of the filters, only --from and --to apply");
    }
    if (!inputs_survey(inputs, options, &window, &whole, error)) {
        return false;
    }
    Rewriter rewriter = {&output->sink,
                         whole.start,
                         window.range.start,
                         window.range.end,
                         &auditor,
                         options->raw,
                         .is_only_copy = output->policy->purpose != WRITES_OUTPUT};
    Profile profile = {0}; /* for its warnings, of damage and of missing samples */
    bool merged = inputs_read(inputs, (InputReader){merge_one, &rewriter, NULL}, error) &&
                  (rewriter.start_times.count || fail(error, "--from and --to fall between the recordings")) &&
                  inputs_load(inputs, options, (Detail){0}, &profile, error);
    profile_free(&profile);
    rewriter_free(&rewriter);
    return merged;
}

static bool write_report(Inputs *inputs, const Options *options, Format format, Sink *out, Error *error) {
    Profile profile;
    const Series *series;
    bool written = inputs_load(inputs, options, report_detail(format, options), &profile, error) &&
                   inputs_choose(&profile, &series, error) &&
                   report_write(&profile, series, format, out, error);
    profile_free(&profile);
    return written;
}

bool output_convert(Inputs *inputs, const Options *options, Format format, const char *path,
                    const ReplacePolicy *policy, Error *error) {
    Output output;
    if (!output_open(&output, path, policy, error)) {
        return false;
    }
    bool written = format == FORMAT_JFR    ? write_recording(inputs, options, &output, error)
                   : format == FORMAT_HTML ? page_write(inputs, options, &output.sink, error)
                                           : write_report(inputs, options, format, &output.sink, error);
    return output_close(&output, written, error);
}

bool output_top(Inputs *inputs, const Options *options, bool colour, Buffer *out, Error *error) {
    Profile profile;
    const Series *series;
    View view = {0};
    bool built = inputs_load(inputs, options, report_detail(FORMAT_FLAT, options), &profile, error) &&
                 inputs_choose(&profile, &series, error) && view_build(&view, &profile, series, error);
    if (built && options->json) {
        table_write_json(&view, options->rows, out);
    } else if (built) {
        table_write(&view, (TableStyle){options->rows, colour}, out);
    }
    view_free(&view);
    profile_free(&profile);
    return built;
}
