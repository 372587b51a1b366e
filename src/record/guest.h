/* Copies a file of the JDK's recorder into ours, as chunks of their own. */
#pragma once

#include "base/kinds.h"
#include "record/store.h"

/* Beyond `memlimit`: copying holds two of the JDK's chunks, and the new form of one. */
#define GUEST_MEMORY (96 * MEGABYTE)

enum { MOST_DOUBLES = 12 };

/* The JDK's event types that would say again what our samples say. A NULL follows them. */
typedef struct {
    const char *names[MOST_DOUBLES];
} Doubles;

Doubles guest_doubles_of(const Kinds *kinds);

typedef struct {
    int fd;
    Doubles left_out;
} Guest;

/* Takes the descriptor over. NULL if memory ran out. */
Guest *guest_create(int fd, const Kinds *kinds);

/* Call between two chunks of ours. What can't be copied is left out, with a warning. */
void guest_copy(Guest *guest, Store *store);

void guest_free(Guest *guest);
