#include "cli/session.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attach/attach.h"
#include "attach/safe_path.h"
#include "base/log.h"
#include "base/pattern.h"
#include "base/unicode.h"
#include "cli/output.h"
#include "os/channel.h"
#include "os/file.h"
#include "os/proc.h"
#include "report/format.h"

static int list_jvms(bool is_the_result) {
    Buffer targets = {0}, text = {0};
    target_list(&targets);
    for (size_t i = 0; i < BUFFER_COUNT(&targets, Target); i++) {
        const Target *target = BUFFER_ITEMS(&targets, Target) + i;
        buffer_printf(&text, "%-8d ", target->pid);
        unicode_append_printable(&text, text_of(target->main));
        buffer_printf(&text, "\n");
    }
    if (!is_the_result) {
        log_message(LOG_ERROR, "name a JVM, by its pid or main class%s",
                    text.size ? "; these are running:" : "; none is running");
    } else if (!text.size) {
        log_message(LOG_INFO,
                    "no JVM is running that this user can see; `jplumb --help` says what jplumb does");
    }
    buffer_free(&targets);
    int status = print_result(&text);
    return is_the_result ? status : EXIT_USAGE;
}

int session_begin(Session *session, Arguments *arguments) {
    Options *options = &arguments->options;
    Error error;
    *session = (Session){.options = options, .temp.fd = -1, .published = -1, .scratch = -1};
    if (!format_of_recording(options, &session->format, &error)) {
        return usage_error(&error);
    }
    if (!arguments->word_count) {
        return list_jvms(options->action == ACTION_LIST ||
                         (options->action == ACTION_START && !options_any_given(options) && !arguments->named));
    }
    bool ready =
        find_installed("lib/libjplumb.so", session->library, &error) &&
        target_find(&session->target, arguments->words[0], &error) &&
        (!*options->file || pattern_make_absolute(options->file, &error)) &&
        (!*options->log || pattern_make_absolute(options->log, &error)) &&
        pattern_expand(options->file, session->target.pid, 0, session->path, &error) &&
        (!*session->path || safe_path_resolve(&session->target, session->path, session->safe_path, &error));
    session->policy = output_policy(options, session->format);
    session->policy.jvm =
        (JvmIdentity){session->target.inner_pid, proc_start_time(session->target.pid) / MILLISECOND};
    return ready ? EXIT_SUCCESS : failure(&error);
}

bool session_needs_path(const Session *session) {
    const Options *options = session->options;
    return *options->file && (options->loop || options->max_age || options->max_size);
}

bool session_open_file(Session *session, Error *error) {
    if (*session->path && !file_rule_open(&session->temp, session->safe_path, &session->policy, error)) {
        return false;
    }
    if (*session->path && session->format == FORMAT_JFR && !format_is_packed(session->path)) {
        output_remove_if_killed(&session->temp);
        return true;
    }
    temp_file_discard(&session->temp); /* it has shown that the name can be written */
    return (session->scratch = file_open_scratch(error)) >= 0;
}

bool session_share_path(Session *session, Error *error) {
    char *file = session->options->file;
    char root[32];
    size_t prefix = (size_t)snprintf(root, sizeof root, "/proc/%d/root/", session->target.pid) - 1;
    if (text_starts_with(text_of(file), root)) {
        memmove(file, file + prefix, strlen(file + prefix) + 1);
        return true;
    }
    if (!file_rule_open(&session->temp, session->safe_path, &session->policy, error)) {
        return false;
    }
    temp_file_discard(&session->temp);
    return attach_shares_directory(&session->target, session->path) ||
           fail(error,
                "the JVM must write these files itself, and can't see their folder; name a shared one, or one "
                "under %s",
                root);
}

static void take_warnings(Buffer *reply) {
    for (const char *end; text_starts_with(buffer_text(reply), CHANNEL_WARNING) &&
                          (end = memchr(reply->data, '\n', reply->size));) {
        const char *start = (const char *)reply->data + strlen(CHANNEL_WARNING);
        log_message(LOG_WARN, "%.*s", (int)(end - start), start);
        reply->size -= (size_t)(end + 1 - (const char *)reply->data);
        memmove(reply->data, end + 1, reply->size);
        reply->data[reply->size] = '\0';
    }
}

bool session_request(Session *session, const Options *options, bool passes_file, Error *error) {
    Options sent;
    int file = !passes_file ? -1 : session->scratch >= 0 ? session->scratch : session->temp.fd;
    sent = *options;
    if (file >= 0) {
        /* The agent uses the name only to show it, and to recognise its own file. */
        options_forget(&sent, FOR_VIEW | FOR_OUTPUT);
        if (!options_assign(&sent, "output", "jfr", error) ||
            (file == session->temp.fd && !options_assign(&sent, "file", session->path, error))) {
            return false;
        }
    }
    buffer_clear(&session->reply);
    bool done = attach_request(&session->target, (AttachRequest){session->library, &sent, file},
                               &session->reply, error);
    take_warnings(&session->reply);
    return done;
}

const char *session_reply_text(const Session *session) {
    return buffer_text(&session->reply).data;
}

const char *session_reply_json(const Session *session) {
    size_t length = strlen(session_reply_text(session));
    return length + 1 < session->reply.size ? session_reply_text(session) + length + 1 : "{}";
}

bool session_publish(Session *session, Error *error) {
    struct stat status;
    if (session->temp.fd < 0 || (fstat(session->temp.fd, &status) == 0 && status.st_size == 0)) {
        return true;
    }
    char meant[PATH_MAX];
    memcpy(meant, session->temp.path, sizeof meant);
    if (!file_rule_publish(&session->temp, &session->policy, error)) {
        return false;
    }
    if (strcmp(meant, session->temp.path) != 0 && realpath(session->temp.path, meant)) {
        memcpy(session->path, meant, sizeof meant);
    }
    output_remove_if_killed(NULL);
    session->published = session->temp.fd;
    session->temp.fd = -1;
    return true;
}

bool session_save_again(Session *session, Error *error) {
    struct stat status;
    int lost = session->published;
    if (fstat(lost, &status) != 0 || status.st_nlink > 0 ||
        !temp_file_open(&session->temp, session->safe_path, error)) {
        return false;
    }
    session->policy = policy_for_saving_again(session->policy);
    if (!file_copy(lost, 0, (uint64_t)status.st_size, session->temp.fd) || !session_publish(session, error)) {
        return false;
    }
    close(lost);
    log_message(LOG_WARN, "the recording was deleted or replaced, and has been saved again");
    return true;
}

bool session_convert(Session *session, Error *error) {
    Options *options = session->options;
    Inputs inputs = {(char *[]){"-"}, 1, session->scratch};
    if (!*options->title) {
        snprintf(options->title, sizeof options->title, "%s", session->target.main);
    }
    if (*session->path || options->format) {
        return output_convert(&inputs, options, session->format, *session->path ? session->safe_path : "-",
                              &session->policy, error);
    }
    Buffer text = {0};
    return output_top(&inputs, options, wants_colour(STDOUT_FILENO), &text, error) &&
           (print_result(&text) == EXIT_SUCCESS || fail(error, "cannot write the result"));
}

void session_end(Session *session) {
    temp_file_discard(&session->temp);
    output_remove_if_killed(NULL);
    close(session->scratch);
    close(session->published);
    buffer_free(&session->reply);
}
