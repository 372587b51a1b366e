/* Sends a request to the agent in a running JVM, and loads the agent first if need be. Needs no JDK.
 *
 * target.h finds the JVM and describes it from /proc. attach.c speaks HotSpot's attach protocol to have the
 * library loaded; the library then connects to a socket of ours (os/channel.h) for the real request.
 * preflight.h finds out beforehand whether the JVM will accept an attach.
 *
 * The JVM may be in a container or belong to another user, so it is not trusted. All access to its files goes
 * through target_fs.h, with its uid. When we run as root, safe_path.h keeps its symbolic links from redirecting
 * our output. */
#pragma once

#include "attach/target.h"
#include "options/options.h"

typedef struct {
    const char *library;
    const Options *options;
    int file; /* for the agent to write to, or -1 */
} AttachRequest;

/* The reply is text for people; then, where there is one, a NUL and a JSON form.
 * After a failure it is empty, unless the agent itself has answered. */
bool attach_request(Target *target, AttachRequest request, Buffer *reply, Error *error);

/* Whether the directory of an absolute path is the same directory for the JVM as for us. */
bool attach_shares_directory(const Target *target, const char *path);
