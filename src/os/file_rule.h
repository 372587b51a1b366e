/* The one rule for when a file may be replaced or deleted, in the agent, every command and push.
 *
 *   what has the name          a new recording or dump                   an output made from recordings
 *   a live recording           takes another name                        is refused
 *   a finished recording       moves it aside; replaces its own JVM's    is refused
 *   anything else              replaces it                               replaces it
 *
 * With `force` a finished recording is replaced, and a live one still is not. A file is deleted only if no
 * agent holds it, and it is still the one that the caller examined. Any number of processes may follow the rule
 * at once.
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "os/temp_file.h"

/* The pid is the one in the JVM's own namespace, so in containers many have the same. */
typedef struct {
    pid_t pid;           /* 0 if unknown */
    uint64_t start_time; /* milliseconds since 1970 */
} JvmIdentity;

typedef enum {
    AUTHOR_NONE,    /* it is no JFR file */
    AUTHOR_CONVERT, /* it was made from other files, and can be made again */
    AUTHOR_AGENT,   /* a recording or a dump of ours */
    AUTHOR_OTHER,   /* any other recording */
} Author;

typedef struct {
    Author author;
    JvmIdentity jvm;      /* if the author is the agent */
    char main_class[200]; /* likewise; can be empty */
    bool is_dump, is_compressed;
    uint64_t start_time; /* nanoseconds since 1970 */
} Provenance;

bool jvm_is_same(JvmIdentity one, JvmIdentity other);

typedef enum {
    WRITES_OUTPUT,
    WRITES_RECORDING,
    WRITES_NEXT_RECORDING, /* of a series, whose names should all differ: it takes another if one is in use */
} Purpose;

typedef struct {
    Provenance (*identify)(int fd); /* what an existing file is; see jfr/provenance.h */
    Purpose purpose;
    bool force;
    JvmIdentity jvm; /* the JVM that is recorded, if it is known */
    /* Says that a recording took another name. If NULL, that goes to the log. */
    void (*warn)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} ReplacePolicy;

/* For saving a recording again after its file was deleted or replaced. A recording that has the name now is
 * kept, even one of the same JVM. */
static inline ReplacePolicy policy_for_saving_again(ReplacePolicy policy) {
    policy.purpose = WRITES_RECORDING;
    policy.force = false;
    policy.jvm.start_time = 0;
    return policy;
}

/* This many recordings that were moved aside are kept, as NAME.old-N.jfr. The highest N is the latest. */
enum { MOST_MOVED_ASIDE = 5 };

/* Opens a temporary file, unless publishing it would be refused as things stand. */
bool file_rule_open(TempFile *temp, const char *path, const ReplacePolicy *policy, Error *error);

/* Whether a temporary file could be opened for the pattern's first name. Leaves no file. */
bool file_rule_check(const char *pattern, const ReplacePolicy *policy, Error *error);

/* Gives the temporary file its name, or discards it. Its `path` is then the name that it got. */
bool file_rule_publish(TempFile *temp, const ReplacePolicy *policy, Error *error);

/* Puts the temporary file in place of the file `fd`, which is the caller's own, if that still has the name. */
bool file_rule_renew(TempFile *temp, int fd, Error *error);

/* Renames a file, unless `to` exists. On failure errno says why. */
bool file_rule_rename(const char *from, const char *to);

/* `seen` is the file as the caller saw it. On failure errno says why: EBUSY if it is in use or has changed. */
bool file_rule_delete(const char *path, const struct stat *seen);

/* If the name is NAME.old-N.jfr, turns it into NAME.jfr and returns N. Otherwise returns 0. */
uint64_t file_rule_strip_aside(char *name);
