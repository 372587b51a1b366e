/* Copies a file of the JDK's recorder into ours, as chunks of their own. */
#pragma once

#include "agent/store/store.h"
#include "options/kind_set.h"

/* Beyond `memlimit`: copying holds two of the JDK's chunks, and the new form of one. */
#define JDK_IMPORT_MEMORY (96 * MEGABYTE)

/* The JDK's events that hold the environment, system properties or command lines, and so secrets. The first
 * three are on in the JDK's own configurations. */
enum { PRIVATE_EVENTS = 10, PRIVATE_IN_STOCK = 3 };
extern const char *const private_events[PRIVATE_EVENTS];

enum { MOST_DOUBLES = 11 };

/* EventOption types, and a NULL after them. */
typedef struct {
    const char *names[MOST_DOUBLES + PRIVATE_EVENTS + 1];
} SuppressedEvents;

/* Those that would say again what our samples say, and the private ones but for those with a bit in `named`. */
SuppressedEvents jdk_suppressed_events(const KindSet *kinds, unsigned named);

typedef struct {
    int fd;
    SuppressedEvents suppressed;
} JdkImport;

/* Takes the descriptor over. NULL if memory ran out. */
JdkImport *jdk_import_create(int fd, SuppressedEvents suppressed);

/* Call between two chunks of ours. What can't be copied is left out, with a warning. */
void jdk_import_copy(JdkImport *guest, Store *store);

void jdk_import_free(JdkImport *guest);
