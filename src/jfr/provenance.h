/* Who wrote a file, from its first chunks. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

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
    JvmIdentity jvm; /* if the author is the agent */
    bool is_dump;
    uint64_t start_time; /* nanoseconds since 1970 */
} Provenance;

Provenance provenance_of(int fd);

bool jvm_is_same(JvmIdentity one, JvmIdentity other);

/* The id that marks a chunk's metadata as convert's, from the bytes that follow the id. */
uint64_t provenance_converted_id(const void *metadata, size_t size);
