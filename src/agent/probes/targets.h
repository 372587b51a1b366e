/* The targets: the methods that sources want probes in. Any thread may call, but only one may set them. */
#pragma once

#include <jni.h>
#include <limits.h>

#include "agent/classfile/classfile.h"

/* A native method has no bytecode, so these are called in place of its probes, on the calling thread. */
typedef struct {
    void (*count)(void);
    void (*trace)(uint64_t start, uint64_t length); /* for a call that reaches the threshold */
} NativeProbes;

/* A method that gets probes of its own. */
typedef struct {
    char pattern[160];
    Probes probes;
} ProbeSite;

enum { MOST_PROBE_SITES = 64 };

/* What a source wants in the methods that it names. */
typedef struct {
    Probes probes; /* the threshold is taken from the pattern, and the serial is filled in */
    NativeProbes native;
    bool is_built_in; /* the patterns are the source's own: they may name any class, and get no warnings */
    const ProbeSite *sites; /* in place of the patterns and of `probes`; only one set may have any */
    size_t site_count;
} ProbeSet;

enum { MOST_PROBE_REQUESTS = 8 };

typedef struct {
    size_t count;
    const ProbeSet *sets[MOST_PROBE_REQUESTS];
    char patterns[MOST_PROBE_REQUESTS][PATH_MAX]; /* a line for each, as in options/method_pattern.h */
} ProbeRequests;

/* The patterns must be valid. NULL sets none. */
void targets_set(const ProbeRequests *requests);

bool targets_have_class(Text class_name);

/* Merges all the sets that match a method. The result is empty for a method that is no target. A method has
 * room for one probe of each sort, so two sources must not ask for the same sort in the same method. */
ProbeSet targets_choose(const MethodInfo *method);

/* Call once all of a class's methods have been through targets_choose. */
void targets_note_loaded(Text class_name);

/* A bit for each site: whether its class has been loaded, and whether it has matched a method. */
typedef struct {
    uint64_t loaded, matched;
} SiteMatches;

SiteMatches targets_of_sites(const ProbeSet *set);

/* Warns of the user's patterns that have matched nothing, and of methods whose calls can be missed. */
void targets_check(JNIEnv *env, bool is_final);
