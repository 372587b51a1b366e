/* Asks the agent in a running JVM to do something, and loads it first if need be. Needs no JDK. */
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

/* Whether the directory of an absolute path is the same one for the JVM as for us. */
bool attach_shares_directory(const Target *target, const char *path);
