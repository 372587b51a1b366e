/* Copies a file of the JDK's recorder into ours, as chunks of their own. */
#pragma once

#include "agent/store/store.h"
#include "options/kind_set.h"

/* Beyond `memlimit`: copying holds two of the JDK's chunks, and the new form of one. */
#define GUEST_MEMORY (96 * MEGABYTE)

/* The JDK's events that hold the environment, system properties or command lines, and so secrets. The first
 * three are on in the JDK's own configurations. */
enum { PRIVATE_EVENTS = 10, PRIVATE_IN_STOCK = 3 };
extern const char *const private_events[PRIVATE_EVENTS];

enum { MOST_DOUBLES = 11 };

/* Event types, and a NULL after them. */
typedef struct {
    const char *names[MOST_DOUBLES + PRIVATE_EVENTS + 1];
} LeftOut;

/* Those that would say again what our samples say, and the private ones but for those with a bit in `named`. */
LeftOut guest_left_out(const Kinds *kinds, unsigned named);

typedef struct {
    int fd;
    LeftOut left_out;
} Guest;

/* Takes the descriptor over. NULL if memory ran out. */
Guest *guest_create(int fd, LeftOut left_out);

/* Call between two chunks of ours. What can't be copied is left out, with a warning. */
void guest_copy(Guest *guest, Store *store);

void guest_free(Guest *guest);
