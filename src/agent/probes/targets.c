#include "agent/probes/targets.h"

#include <pthread.h>
#include <stdio.h>

#include "agent/hotspot/bytecodes.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/notices.h"
#include "base/hash.h"
#include "base/message.h"
#include "base/min_max.h"
#include "base/spelling.h"
#include "options/method_pattern.h"

typedef struct {
    MethodPattern pattern;
    const ProbeSet *set;
    const ProbeSite *site; /* NULL unless the set has sites */
    bool is_loaded, has_matched;
    uint64_t last_warning; /* its hash, so that the stop does not repeat the start's warning */
} ProbeTarget;

/* Global, because the JVM's hook for class files takes no argument, and classes are restored after a stop. */
static struct {
    pthread_mutex_t lock;
    char patterns[MOST_PROBE_REQUESTS][PATH_MAX]; /* the targets point into these */
    ProbeTarget targets[2 * MOST_TRACED_PATTERNS + MOST_PROBE_SITES];
    size_t count;
} process = {.lock = PTHREAD_MUTEX_INITIALIZER};

#define FOR_EACH_TARGET(target)                                                                                \
    for (ProbeTarget * (target) = process.targets; (target) < process.targets + process.count; (target)++)

static void add_sites(const ProbeSet *set) {
    for (size_t i = 0; i < set->site_count && process.count < COUNT_OF(process.targets); i++) {
        ProbeTarget *target = &process.targets[process.count++];
        *target = (ProbeTarget){.set = set, .site = &set->sites[i]};
        method_pattern_parse(text_of(target->site->pattern), &target->pattern, &(Error){""});
    }
}

void targets_set(const ProbeRequests *requests) {
    pthread_mutex_lock(&process.lock);
    process.count = 0;
    for (size_t i = 0; requests && i < requests->count; i++) {
        MethodPattern patterns[MOST_TRACED_PATTERNS];
        size_t count = 0;
        snprintf(process.patterns[i], PATH_MAX, "%s", requests->patterns[i]);
        method_patterns_parse(process.patterns[i], patterns, &count, &(Error){""});
        for (size_t each = 0; each < count && process.count < COUNT_OF(process.targets); each++) {
            process.targets[process.count++] = (ProbeTarget){patterns[each], .set = requests->sets[i]};
        }
        add_sites(requests->sets[i]);
    }
    pthread_mutex_unlock(&process.lock);
}

/* A hidden class, such as a lambda's, has a name that ends in a dot or a slash and a number. JDK 8 lets one be
 * rewritten, and then breaks (JDK-8145964). */
static bool is_hidden(Text class_name) {
    const char *slash = memrchr(class_name.data, '/', class_name.size);
    Text last = text_after(class_name, slash ? (size_t)(slash + 1 - class_name.data) : 0);
    return memchr(last.data, '.', last.size) || (slash && last.size && *last.data >= '0' && *last.data <= '9');
}

/* A probe in a probe would recurse. One in the middle of mounting a virtual thread would start on one thread
 * and end on another. */
static bool is_off_limits(Text class_name) {
    return is_hidden(class_name) || text_starts_with(class_name, PROBE_CLASS_PREFIX) ||
           text_is(class_name, "java/lang/VirtualThread") ||
           text_starts_with(class_name, "jdk/internal/vm/Continuation");
}

static bool has_class(const ProbeTarget *target, Text class_name) {
    return method_pattern_has_class(&target->pattern, class_name) &&
           ((target->set->is_built_in && !target->site) || !is_off_limits(class_name));
}

bool targets_have_class(Text class_name) {
    bool found = false;
    pthread_mutex_lock(&process.lock);
    FOR_EACH_TARGET(target) {
        found = found || has_class(target, class_name);
    }
    pthread_mutex_unlock(&process.lock);
    return found;
}

/* A bridge method only forwards its call, which would then count twice. */
static bool has_method(const ProbeTarget *target, const MethodInfo *method) {
    return !(method->access & (ACCESS_ABSTRACT | ACCESS_BRIDGE | (target->site ? ACCESS_NATIVE : 0))) &&
           method_pattern_has_member(&target->pattern, method->name, method->descriptor) &&
           has_class(target, method->class_name);
}

static void merge(ProbeSet *sum, const ProbeTarget *target) {
    const ProbeSet *more = target->site ? &(ProbeSet){.probes = target->site->probes} : target->set;
    if (more->probes.scope.is_on) {
        sum->probes.scope = more->probes.scope;
    }
    if (more->probes.count) {
        sum->probes.count = more->probes.count;
        sum->native.count = more->native.count;
    }
    if (more->probes.enter) {
        uint64_t threshold = target->pattern.threshold;
        sum->probes.threshold = sum->probes.enter ? MIN(sum->probes.threshold, threshold) : threshold;
        sum->probes.enter = more->probes.enter;
        sum->probes.exit = more->probes.exit;
        sum->native.trace = more->native.trace;
    }
    if (more->probes.receiver.name) {
        sum->probes.receiver = more->probes.receiver;
    }
}

ProbeSet targets_choose(const MethodInfo *method) {
    ProbeSet sum = {0};
    pthread_mutex_lock(&process.lock);
    FOR_EACH_TARGET(target) {
        if (has_method(target, method)) {
            target->has_matched = true;
            merge(&sum, target);
        }
    }
    pthread_mutex_unlock(&process.lock);
    return sum;
}

void targets_note_loaded(Text class_name) {
    pthread_mutex_lock(&process.lock);
    FOR_EACH_TARGET(target) {
        target->is_loaded |= has_class(target, class_name);
    }
    pthread_mutex_unlock(&process.lock);
}

SiteMatches targets_of_sites(const ProbeSet *set) {
    SiteMatches matches = {0};
    pthread_mutex_lock(&process.lock);
    FOR_EACH_TARGET(target) {
        if (target->set == set) {
            matches.loaded |= (uint64_t)target->is_loaded << (target->site - set->sites);
            matches.matched |= (uint64_t)target->has_matched << (target->site - set->sites);
        }
    }
    pthread_mutex_unlock(&process.lock);
    return matches;
}

typedef struct {
    const ProbeTarget *target;
    const MethodPattern *pattern;
    JNIEnv *env;
    bool has_class;
    const char *reason; /* why `nearest` is no match, although its name is right */
    Message typed_class, typed_name, nearest, intrinsic;
    Suggestion class, name;
} PatternCheck;

static Message simple_name(Text class_name) {
    size_t start = class_name.size;
    while (start > 0 && !strchr("./$", class_name.data[start - 1])) {
        start--;
    }
    return method_display_name(&(MethodInfo){text_after(class_name, start), text_of(""), text_of(""), 0});
}

static bool is_nearer(Suggestion *suggestion, const char *candidate) {
    size_t distance = suggestion->distance;
    suggestion_consider(suggestion, candidate);
    return suggestion->distance < distance;
}

static void check_method(jmethodID id, const MethodInfo *method, void *argument) {
    PatternCheck *check = argument;
    if (has_method(check->target, method) && method_is_intrinsic(method_address(check->env, id))) {
        check->intrinsic = method_display_name(method);
    }
    if (is_nearer(&check->name, method->name.data)) {
        check->nearest = method_display_name(method);
        check->reason = !method_pattern_has_member(check->pattern, method->name, method->descriptor) ? NULL
                        : is_off_limits(method->class_name)
                            ? "can't be traced safely"
                            : "has no code of its own; name a class that implements it, or *";
    }
}

static void check_class(JNIEnv *env, jclass class, Text name, void *argument) {
    (void)env;
    PatternCheck *check = argument;
    if (method_pattern_has_class(check->pattern, name)) {
        check->has_class = true;
        class_visit_methods(class, name, check_method, check);
    } else if (check->class.distance && !check->name.best && is_nearer(&check->class, simple_name(name).text)) {
        check->nearest = method_display_name(&(MethodInfo){name, check->pattern->name, text_of(""), 0});
    }
}

/* Empty if all is well. */
static Message warning_for(const PatternCheck *check, bool matched, bool is_final) {
    Message warning = {""};
    const char *pattern = check->pattern->whole.data, *nearest = check->nearest.text;
    int size = (int)check->pattern->whole.size;
    if (*check->intrinsic.text) {
        message_set(&warning, "'%.*s' can miss calls from compiled code to intrinsics, such as %s", size,
                    pattern, check->intrinsic.text);
    } else if (!matched && check->reason) {
        message_set(&warning, "'%.*s' matches no method: %s %s", size, pattern, nearest, check->reason);
    } else if (!matched) {
        message_set(&warning, "'%.*s' matches no method%s%s%s%s", size, pattern,
                    is_final || check->has_class ? "" : " that is loaded yet",
                    *nearest ? "; did you mean '" : "", nearest, *nearest ? "'?" : "");
    }
    return warning;
}

static void check_target(JNIEnv *env, ProbeTarget *target, bool is_final) {
    const MethodPattern *pattern = &target->pattern;
    PatternCheck check = {target, pattern, env, .typed_class = simple_name(pattern->class_name),
                          .typed_name = simple_name(pattern->name)};
    pthread_mutex_lock(&process.lock);
    bool matched = target->has_matched;
    pthread_mutex_unlock(&process.lock);
    check.class = matched ? (Suggestion){"", .distance = 0} : suggestion_for(check.typed_class.text);
    check.name = suggestion_for(check.typed_name.text);
    classes_visit(env, check_class, &check);
    Message warning = warning_for(&check, matched, is_final);
    uint64_t hash = hash_bytes(warning.text, strlen(warning.text));
    if (*warning.text && hash != target->last_warning) {
        notice("%s", warning.text);
    }
    target->last_warning = hash;
}

void targets_check(JNIEnv *env, bool is_final) {
    FOR_EACH_TARGET(target) {
        if (!target->set->is_built_in) {
            check_target(env, target, is_final);
        }
    }
}
