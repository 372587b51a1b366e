/* Turns one chunk's stacks, threads and classes into the profile's, each once. chunk_stacks.c does the stacks.
 */
#pragma once

#include "profile/profile.h"
#include "profile/settings.h"

typedef struct {
    Profile *profile;
    Attributor *attributor;
    const Settings *settings;
    const Type *stack_type; /* may be NULL */
    Buffer recorded_stacks; /* uint32_t for each of its constants: what it became without edits; see
                               chunk_stacks.c */
    Table stacks, methods, frames, frame_types, threads, identities, classes; /* by their keys in the chunk */
    Buffer sites, unknown_frames, text, name;
    uint64_t stacks_read;
    uint64_t unresolved; /* stacks and methods that are referred to, and missing */
} Constants;

/* For the attributor's chunk. */
Constants constants_open(Profile *profile, Attributor *attributor, const Settings *settings);

/* What to change in a stack as it is read. Zeroed, it changes nothing. */
typedef struct {
    uint32_t leaf;         /* a site to put on top */
    uint32_t attribution;  /* see attribution.h */
    const EventRule *rule; /* set if it drops constructors or duplicates */
    int leaf_class;        /* then, the position of the event's member that has the constructed class */
} StackEdits;

/* The stack that an event's member names. Returns 0 if it is filtered out, or if the event is a duplicate. */
uint32_t constants_stack(Constants *constants, const Row *event, int position, StackEdits edits);

/* These only save time. Stacks that will be needed without edits can be read ahead, in the chunk's order. */
void constants_ask_for_stack(Constants *constants, uint64_t key, uint32_t attribution);
void constants_ask_for_all_stacks(Constants *constants);
void constants_read_asked_stacks(Constants *constants);

static inline bool constants_is_stack_key(const Constants *constants, const Member *member) {
    return member && member->pooled && !member->array && member->type == constants->stack_type;
}

/* The thread_identity of the thread that a member names; 0 for a null. */
uint64_t constants_identity(Constants *constants, const Row *event, int position);

/* These take an event's member, and return 0 for a null. Classes and methods become sites. */
uint32_t constants_thread(Constants *constants, const Row *event, int position);
uint32_t constants_exact_thread(Constants *constants, const Row *event, int position); /* never grouped */
uint32_t constants_class(Constants *constants, const Row *event, int position);
uint32_t constants_method(Constants *constants, const Row *event, int position);

void constants_free(Constants *constants);

/* A Table can't hold the value 0, so these two store the number plus one. */
static inline bool constants_cached(const Table *table, uint64_t key, uint32_t *number) {
    uint64_t value = table_get(table, key);
    *number = (uint32_t)(value - 1);
    return value != 0;
}

static inline uint32_t constants_cache(Constants *constants, Table *table, uint64_t key, uint32_t number) {
    constants->profile->failed |=
        !table_put(table, key, (uint64_t)number + 1) || constants->text.failed || constants->name.failed;
    return number;
}
