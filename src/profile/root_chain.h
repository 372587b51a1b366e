/* The references from a GC root to an object, as one string of the profile.
 *
 * Each line is a link: the class of the holder, a tab, a field, a tab, and one of the words below. A run
 * through the JDK's collections and through arrays is folded into one link, which has the outermost class. */
#pragma once

#include "profile/profile.h"

typedef enum {
    LINK_FIELD,
    LINK_STATIC,
    LINK_THREAD_LOCAL, /* the entry for the ThreadLocal that is in this static field */
    LINK_ELEMENT,
    LINK_CLASS,      /* from an object to its class; in place of a field, the class of its loader */
    LINK_GAP,        /* links are missing here */
    LINK_COLLECTION, /* a folded run */
    LINK_KIND_COUNT,
} LinkKind;

extern const char *const link_words[LINK_KIND_COUNT];

typedef struct {
    Text class, field;
    LinkKind kind;
} ChainLink;

/* Takes the first link off a chain. False at its end. */
bool chain_next(Text *chain, ChainLink *link);

typedef struct {
    const Profile *profile;
    Buffer text;
    bool is_in_run, is_in_thread_local;
} ChainBuilder;

/* Adds links from the root on. The class is named as the JVM does, with dots or slashes. */
void chain_add(ChainBuilder *chain, ChainLink link);

/* Returns the string, and frees the builder. */
uint32_t chain_finish(ChainBuilder *chain, Profile *profile);
