/* Turns raw frames into methods and lines. A method is read from the JVM once, and cached across chunks, dumps
 * and files until the cache reaches its share of memory. For the writer thread only. */
#pragma once

#include "agent/hotspot/method.h"
#include "agent/native/libraries.h"
#include "agent/walk/frame.h"
#include "jfr/pools.h"

enum { RECENT_STACKS = 2048 };

typedef struct {
    uint64_t hash; /* of its raw frames, and of all that their names and its key depend on */
    uint64_t key;
} RecentStack;

typedef struct {
    Pools pools;
    Libraries libraries;
    Table java;   /* a hash of address and tag -> method number, and where its lines start */
    Table other;  /* pc or note -> method number and frame type */
    Table native; /* the same for addresses in libraries, which can come and go */
    Buffer lines;
    MethodDescription description;
    Buffer frames;
    size_t budget;
    uint32_t library_changes;
    uint64_t methods_read;
    bool has_rescanned;       /* for new libraries, since the last refresh */
    bool saw_unloaded_method; /* in the last stack */
    RecentStack
        recent[RECENT_STACKS]; /* spares a look-up for each frame, most of which miss the processor's cache */
} Names;

/* Updates the list of loaded libraries. */
void names_refresh(Names *names);

/* Returns the stack's key in the pools. */
uint64_t names_stack(Names *names, const Frame *frames, size_t count, bool truncated);

/* For frames that are named again much later, when another library may be at their address. */
void names_tag_libraries(Names *names, Frame *frames, size_t count);

/* The key of a frame's method. */
uint64_t names_method(Names *names, Frame frame);

/* A Java frame's line table, which ends with NO_BCI. Valid until the next call of anything here. */
const LineStart *names_lines(Names *names, Frame frame);

void names_forget(Names *names);
void names_free(Names *names);
