/* start, resume, stop, dump, status and list: one request to the agent in a running JVM. */
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/unicode.h"
#include "cli/session.h"
#include "report/format.h"

/* The reply comes from another process, so control characters in it are escaped. */
static void append_reply(const char *reply, Buffer *out) {
    for (size_t length; *reply; reply += length + (reply[length] == '\n')) {
        length = strcspn(reply, "\n");
        unicode_append_printable(out, (Text){reply, length});
        buffer_printf(out, "\n");
    }
}

static bool begin_recording(Session *session, Error *error) {
    const Options *options = session->options;
    if (!*options->file) {
        return session_request(session, options, false, error);
    }
    if (session_needs_path(session) || session->format != FORMAT_JFR || format_is_packed(options->file)) {
        return session_share_path(session, error) && session_request(session, options, false, error);
    }
    return session_open_file(session, error) && session_request(session, options, true, error) &&
           session_publish(session, error);
}

/* A stop on a full disk reports an error, but may still have written a dump, which is then published. */
static bool save(Session *session, Error *error) {
    Error request_error = {""};
    if (!session_open_file(session, error)) {
        return false;
    }
    bool answered = session_request(session, session->options, true, &request_error);
    bool saved = session->scratch >= 0 ? answered && session_convert(session, error)
                                       : session->reply.size && session_publish(session, error);
    if (answered && saved && *session->path) {
        log_message(LOG_INFO, "wrote %s", session->path);
    }
    return answered ? saved : fail(error, "%s", request_error.text);
}

int control_command(Arguments *arguments) {
    Session session;
    const Options *options = &arguments->options;
    int status = session_begin(&session, arguments);
    if (status != EXIT_SUCCESS || !session.target.pid) {
        return status;
    }
    Error error;
    bool starts = options->action == ACTION_START || options->action == ACTION_RESUME;
    /* `stop -o jfr`, which scripts for async-profiler send, only says what the file already is. */
    bool saves = options->action == ACTION_DUMP ||
                 (options->action == ACTION_STOP && (*options->file || options->format > FORMAT_JFR));
    bool done = starts  ? begin_recording(&session, &error)
                : saves ? save(&session, &error)
                        : session_request(&session, options, false, &error);
    Buffer text = {0};
    append_reply(options->json ? session_reply_json(&session) : session_reply_text(&session), &text);
    session_end(&session);
    if (done && saves && !*session.path) {
        buffer_free(&text); /* the profile was the result */
    }
    return done ? print_result(&text) : failure(&error);
}
