/* -d: records for a while, and waits. The agent keeps the time itself, so it stops even if we are killed. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "base/min_max.h"
#include "cli/closing.h"
#include "cli/session.h"
#include "os/clock.h"

#define POLL_PERIOD (100 * MILLISECOND)

static void draw_progress(uint64_t elapsed, uint64_t duration) {
    static const char bar[] = "##############################";
    int width = (int)sizeof bar - 1;
    fprintf(stderr, "\r[%-*.*s] %" PRIu64 " of %" PRIu64 " s; Ctrl-C ends it early ", width,
            (int)((__uint128_t)elapsed * (unsigned)width / duration), bar, elapsed / SECOND,
            (duration + SECOND - 1) / SECOND);
}

static void wait_for_duration(const Session *session, const sigset_t *stop_signals) {
    uint64_t duration = session->options->duration;
    bool shows_progress = isatty(STDERR_FILENO) && !session->options->quiet;
    uint64_t start = clock_now();
    for (uint64_t elapsed; (elapsed = clock_now() - start) < duration && target_is_alive(&session->target);) {
        if (shows_progress) {
            draw_progress(elapsed, duration);
        }
        struct timespec pause = clock_timespec(MIN(POLL_PERIOD, duration - elapsed));
        if (sigtimedwait(stop_signals, NULL, &pause) > 0) {
            break;
        }
    }
    if (shows_progress) {
        fprintf(stderr, "\r\033[K");
    }
}

static bool start(Session *session, Error *error) {
    Options *options = session->options;
    if (options->timeout) {
        return fail(error, "-d and --timeout set the same thing; give one of them");
    }
    if (!*options->file && (options->max_age || options->max_size)) {
        return fail(error, "with --maxage or --maxsize, -d needs a file; name one with -f");
    }
    bool by_path = session_needs_path(session);
    return options_assign(options, "timeout", quantity_exact(QUANTITY_DURATION, options->duration).text,
                          error) &&
           (by_path ? session_share_path(session, error) : session_open_file(session, error)) &&
           session_request(session, options, !by_path, error) && session_publish(session, error);
}

/* Names the recording by its serial number, so as not to stop one that someone else has started since. */
static bool request_stop(Session *session, Error *error) {
    uint64_t serial;
    if (!json_find_uint(text_of(session_reply_json(session)), "recording", &serial)) {
        return fail(error, "the agent did not say which recording it started; `jplumb stop %d` ends it",
                    session->target.pid);
    }
    Options options;
    options_init(&options);
    options.action = ACTION_STOP;
    return options_assign(&options, "recording", quantity_exact(QUANTITY_COUNT, serial).text, error) &&
           session_request(session, &options, false, error);
}

/* A JVM that has exited counts as stopped. */
static bool stop(Session *session, Error *error) {
    if (request_stop(session, error)) {
        return true;
    }
    for (int tries = 20; tries > 0 && target_is_alive(&session->target); tries--) {
        usleep(50000); /* it may be exiting */
    }
    if (target_is_alive(&session->target)) {
        return false;
    }
    log_message(LOG_INFO, "JVM %d has exited; the recording ends there", session->target.pid);
    return true;
}

/* Without a file or a format, the closing text is the result. Else it goes beside that, to standard error. */
static bool print_closing(Session *session, int recording, bool is_result, Error *error) {
    Inputs inputs = {(char *[]){"-"}, 1, recording};
    Buffer text = {0};
    ClosingStyle style = {is_result ? TABLE_ALWAYS : TABLE_NEVER,
                          wants_colour(is_result ? STDOUT_FILENO : STDERR_FILENO),
                          .omits_warnings = !is_result && recording == session->scratch};
    bool is_written = closing_write(&inputs, session->options, style, &text, error);
    if (is_written && is_result) {
        return print_result(&text) == EXIT_SUCCESS || fail(error, "cannot write the result");
    }
    if (is_written) {
        fprintf(stderr, "\n%s\n", buffer_text(&text).data);
    }
    buffer_free(&text);
    return is_written;
}

static bool write_result(Session *session, Error *error) {
    bool written = true;
    if (session->scratch >= 0 && !*session->path && !session->options->format) {
        written = print_closing(session, session->scratch, true, error);
    } else if (session->scratch >= 0) {
        written = session_convert(session, error) &&
                  (session->options->quiet || print_closing(session, session->scratch, false, error));
    } else if (session->published >= 0 && session->options->quiet) {
        Profile profile; /* loaded only to print its warnings */
        written = inputs_load(&(Inputs){(char *[]){"-"}, 1, session->published}, session->options, (Detail){0},
                              &profile, error);
        profile_free(&profile);
    } else if (session->published >= 0) {
        written = print_closing(session, session->published, false, error);
    }
    if (written && *session->path && !session->options->quiet) {
        log_message(LOG_INFO, "wrote %s", session_needs_path(session) ? session->options->file : session->path);
    }
    return written;
}

int timed_command(Arguments *arguments) {
    Session session;
    int status = session_begin(&session, arguments);
    if (status != EXIT_SUCCESS || !session.target.pid) {
        return status;
    }
    Error error, stop_error;
    sigset_t stop_signals, original;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &stop_signals, &original);
    bool started = start(&session, &error), stopped = true;
    if (started) {
        wait_for_duration(&session, &stop_signals);
        stopped = stop(&session, &stop_error) || session_save_again(&session, &error);
    }
    while (sigtimedwait(&stop_signals, NULL, &(struct timespec){0}) > 0) {
    }
    sigprocmask(SIG_SETMASK, &original, NULL);
    status = started && write_result(&session, &error) ? EXIT_SUCCESS : failure(&error);
    session_end(&session);
    return stopped ? status : failure(&stop_error);
}
