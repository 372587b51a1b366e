/* Turns one chunk's stacks, threads and classes into the profile's, each once. */
#pragma once

#include "profile/profile.h"
#include "profile/settings.h"

typedef struct {
    const Type *of;
    int method, line, type;
} FrameMembers;

typedef struct {
    uint64_t bytes;
    uint32_t site;
} RecentFrame;

/* The caller sets `profile`, `attributor` and `settings`. The other fields start as zero. */
typedef struct {
    Profile *profile;
    Attributor *attributor;
    const Settings *settings;
    Table stacks, methods, frames, frame_types, threads, identities, classes; /* by their keys in the chunk */
    FrameMembers members;
    const Type *recent_type;
    Buffer recent_frames; /* a cache of RecentFrame, by the hash of their bytes */
    Buffer sites, text, name;
    uint64_t unresolved; /* stacks and methods that are referred to, and missing */
} Constants;

/* What to change in a stack as it is read. Zeroed, it changes nothing. */
typedef struct {
    uint32_t leaf;         /* a site to put on top */
    uint32_t attribution;  /* see attribution.h */
    const EventRule *rule; /* set if it drops constructors or duplicates */
    int leaf_class;        /* then, the position of the event's member that has the constructed class */
} StackEdits;

/* The stack that an event's member names. Returns 0 if it is filtered out, or if the event is a duplicate. */
uint32_t constants_stack(Constants *constants, const Row *event, int position, StackEdits edits);

/* The thread_identity of the thread that a member names; 0 for a null. */
uint64_t constants_identity(Constants *constants, const Row *event, int position);

/* These take an event's member, and return 0 for a null. Classes and methods become sites. */
uint32_t constants_thread(Constants *constants, const Row *event, int position);
uint32_t constants_exact_thread(Constants *constants, const Row *event, int position); /* never grouped */
uint32_t constants_class(Constants *constants, const Row *event, int position);
uint32_t constants_method(Constants *constants, const Row *event, int position);

void constants_free(Constants *constants);
