/* One subcommand's requests to a running JVM, and the output file that results.
 *
 * We open the file and pass the agent its descriptor, so that the file is where the user asked, whatever the
 * JVM may see or write. Only a recording that makes more files later needs a path that both can reach. */
#pragma once

#include "attach/target.h"
#include "cli/command.h"
#include "os/file_rule.h"

typedef struct {
    Options *options;
    Target target;
    char library[PATH_MAX];
    Format format;
    char path[PATH_MAX];      /* the file's name, expanded; empty for none */
    char safe_path[PATH_MAX]; /* the same file, by a path that the JVM can't redirect */
    ReplacePolicy policy;
    TempFile temp; /* for JFR that the agent writes in place */
    int published; /* that file, once it has its name */
    int scratch;   /* used instead for JFR that we convert or show */
    Buffer reply;
} Session;

/* Returns an exit status. With no target it lists the JVMs, and leaves `target.pid` 0. */
int session_begin(Session *session, Arguments *arguments);

/* Whether the agent must open the file by its name. */
bool session_needs_path(const Session *session);

/* Opens what the agent is to write into: the file itself if it is plain JFR, else a scratch file. */
bool session_open_file(Session *session, Error *error);
bool session_share_path(Session *session, Error *error);

/* Sends the options, with the file if `passes_file`. */
bool session_request(Session *session, const Options *options, bool passes_file, Error *error);

/* The reply as text for people, and as JSON. */
const char *session_reply_text(const Session *session);
const char *session_reply_json(const Session *session);

/* Gives the file its final name, unless the agent wrote nothing to it. */
bool session_publish(Session *session, Error *error);

/* If the published file has been deleted or replaced, and the agent could not save it again, saves it from our
 * descriptor. */
bool session_save_again(Session *session, Error *error);

/* Converts the scratch file, or prints from it if no file was named. */
bool session_convert(Session *session, Error *error);

void session_end(Session *session);
