#include "agent/probes/targets.h"

#include <pthread.h>

#include "agent/hotspot/bytecodes.h"
#include "agent/jvmti/classes.h"
#include "agent/jvmti/notices.h"
#include "agent/sources/waits/unmounting.h"
#include "base/hash.h"
#include "base/min_max.h"
#include "base/spelling.h"
#include "options/method_pattern.h"

/* The counted one comes last, if there is one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static KindSet kinds;
static MethodPattern patterns[MOST_TRACED_PATTERNS + 1];
static bool has_matched[COUNT_OF(patterns)];
static uint64_t last_complaint[COUNT_OF(patterns)]; /* hashes, so that the end does not repeat the start */
static size_t traced, count;
static bool unmounting;

void targets_set(const KindSet *wanted, bool with_unmounting) {
    static const KindSet none;
    Error impossible;
    pthread_mutex_lock(&lock);
    kinds = wanted ? *wanted : none;
    unmounting = with_unmounting;
    method_patterns_parse(kinds.trace, patterns, &traced, &impossible);
    count = traced + (kinds.counts_method &&
                      method_pattern_parse(text_of(kinds.counted), &patterns[traced], &impossible));
    memset(has_matched, 0, sizeof has_matched);
    memset(last_complaint, 0, sizeof last_complaint);
    pthread_mutex_unlock(&lock);
}

/* Such as a lambda's. Its name ends in a number, after a dot or a slash. JDK 8 lets one be rewritten, and then
 * breaks (JDK-8145964). */
static bool is_hidden(Text class_name) {
    const char *slash = memrchr(class_name.data, '/', class_name.size);
    Text last = text_after(class_name, slash ? (size_t)(slash + 1 - class_name.data) : 0);
    return memchr(last.data, '.', last.size) || (slash && last.size && *last.data >= '0' && *last.data <= '9');
}

/* A probe in the middle of mounting a virtual thread would start on one thread and end on another. */
static bool is_off_limits(Text class_name) {
    return is_hidden(class_name) || text_is(class_name, PROBE_CLASS) || text_is(class_name, UNMOUNTING_CLASS) ||
           text_starts_with(class_name, "jdk/internal/vm/Continuation");
}

bool targets_have_class(Text class_name) {
    pthread_mutex_lock(&lock);
    bool found = unmounting && text_is(class_name, UNMOUNTING_CLASS);
    for (size_t i = 0; i < count && !found; i++) {
        found = method_pattern_has_class(&patterns[i], class_name) && !is_off_limits(class_name);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* A bridge only passes its call on, which would count twice. */
static bool is_target(const MethodPattern *pattern, const MethodHeading *method) {
    return !(method->access & (ACCESS_ABSTRACT | ACCESS_BRIDGE)) &&
           method_pattern_has_member(pattern, method->name, method->descriptor) &&
           method_pattern_has_class(pattern, method->class_name) && !is_off_limits(method->class_name);
}

Probes targets_choose(const MethodHeading *method) {
    pthread_mutex_lock(&lock);
    bool unmounts =
        unmounting && text_is(method->class_name, UNMOUNTING_CLASS) && text_is(method->name, UNMOUNTING_METHOD);
    Probes probes = unmounts ? UNMOUNTING_PROBES : (Probes){0};
    for (size_t i = 0; i < count; i++) {
        bool matches = is_target(&patterns[i], method);
        has_matched[i] |= matches;
        if (matches && i == traced) {
            probes.count = "count";
        } else if (matches) {
            uint64_t least =
                probes.enter ? MIN(probes.threshold, patterns[i].threshold) : patterns[i].threshold;
            probes = (Probes){NULL, "enter", "exit", .threshold = least};
        }
    }
    pthread_mutex_unlock(&lock);
    return probes;
}

typedef struct {
    const MethodPattern *pattern;
    bool has_class;
    const char *reason; /* why the nearest is no match, if its name is right */
    Error typed_class, typed_name, nearest, intrinsic;
    Suggestion class, name;
} Review;

static Error last_name(Text class_name) {
    size_t start = class_name.size;
    while (start > 0 && !strchr("./$", class_name.data[start - 1])) {
        start--;
    }
    return spell_method(&(MethodHeading){text_after(class_name, start), text_of(""), text_of(""), 0});
}

static bool is_nearer(Suggestion *suggestion, const char *candidate) {
    size_t distance = suggestion->distance;
    suggestion_consider(suggestion, candidate);
    return suggestion->distance < distance;
}

static void review_method(jmethodID id, const MethodHeading *method, void *argument) {
    Review *review = argument;
    if (is_target(review->pattern, method) && method_is_intrinsic(load_pointer((Address)id, 0))) {
        review->intrinsic = spell_method(method);
    }
    if (is_nearer(&review->name, method->name.data)) {
        review->nearest = spell_method(method);
        review->reason = !method_pattern_has_member(review->pattern, method->name, method->descriptor) ? NULL
                         : is_off_limits(method->class_name)
                             ? "can't be traced safely"
                             : "has no code of its own; name a class that implements it, or *";
    }
}

static void review_class(JNIEnv *env, jclass class, Text name, void *argument) {
    (void)env;
    Review *review = argument;
    if (method_pattern_has_class(review->pattern, name)) {
        review->has_class = true;
        class_visit_methods(class, name, review_method, review);
    } else if (review->class.distance && !review->name.best &&
               is_nearer(&review->class, last_name(name).text)) {
        review->nearest = spell_method(&(MethodHeading){name, review->pattern->name, text_of(""), 0});
    }
}

/* Empty if all is well. */
static Error complaint_about(const Review *review, bool matched, bool is_final) {
    Error complaint = {""};
    const char *pattern = review->pattern->whole.data, *nearest = review->nearest.text;
    int size = (int)review->pattern->whole.size;
    if (*review->intrinsic.text) {
        error_set(&complaint, "'%.*s' can miss calls from compiled code to intrinsics, such as %s", size,
                  pattern, review->intrinsic.text);
    } else if (!matched && review->reason) {
        error_set(&complaint, "'%.*s' matches no method: %s %s", size, pattern, nearest, review->reason);
    } else if (!matched) {
        error_set(&complaint, "'%.*s' matches no method%s%s%s%s", size, pattern,
                  is_final || review->has_class ? "" : " that is loaded yet",
                  *nearest ? "; did you mean '" : "", nearest, *nearest ? "'?" : "");
    }
    return complaint;
}

void targets_review(JNIEnv *env, bool is_final) {
    for (size_t i = 0; i < count; i++) {
        const MethodPattern *pattern = &patterns[i];
        Review review = {pattern, .typed_class = last_name(pattern->class_name),
                         .typed_name = last_name(pattern->name)};
        pthread_mutex_lock(&lock);
        bool matched = has_matched[i];
        pthread_mutex_unlock(&lock);
        review.class = matched ? (Suggestion){"", .distance = 0} : suggestion_for(review.typed_class.text);
        review.name = suggestion_for(review.typed_name.text);
        classes_visit(env, review_class, &review);
        Error complaint = complaint_about(&review, matched, is_final);
        uint64_t hash = hash_bytes(complaint.text, strlen(complaint.text));
        if (*complaint.text && hash != last_complaint[i]) {
            notice("%s", complaint.text);
        }
        last_complaint[i] = hash;
    }
}
