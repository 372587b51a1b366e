/* Copies a file of the JDK's recorder into ours, as chunks of their own. */
#pragma once

#include "agent/writer/spool.h"
#include "options/kind_set.h"

/* Beyond `memlimit`: copying holds two of the JDK's chunks, and the new form of one. */
#define JDK_IMPORT_MEMORY (96 * MEGABYTE)

/* The JDK's events that hold the environment, system properties or command lines, and so secrets. The first
 * three are on in the JDK's own configurations. */
enum { PRIVATE_EVENTS = 10, PRIVATE_ON_BY_DEFAULT = 3 };
extern const char *const private_events[PRIVATE_EVENTS];

enum { MOST_SUPPRESSED_EVENTS = 64 };

/* Event types, and a NULL after them. */
typedef struct {
    const char *names[MOST_SUPPRESSED_EVENTS + 1];
} SuppressedEvents;

/* The events that our own sources replace, and the private ones that have no bit in `requested_private`. */
SuppressedEvents jdk_suppressed_events(const Options *options, const KindSet *kinds,
                                       unsigned requested_private);

/* Takes ownership of the descriptor. NULL if memory ran out. What can't be copied is left out, with a
 * warning. */
ChunkImport *jdk_import_create(int fd, SuppressedEvents suppressed);

void jdk_import_warn_of_loss(const char *reason);
