/* Looks for frames in stacks. Which sites are in each list of frames is cached, as the rules ask of every
 * stack. */
#include "explain/rule.h"
#include "profile/ownership.h"

static const char parking[] = "jdk.internal.misc.Unsafe.park sun.misc.Unsafe.park java.lang.Object.wait "
                              "java.lang.Thread.sleep java.lang.VirtualThread.park "
                              "java.util.concurrent.locks.LockSupport.park ";

typedef struct {
    const char *frames;
    Buffer matches; /* bool, by site */
} FrameSet;

/* A method has a site for each of its lines, so each name is matched only once, if there is memory for that. */
static void match_sites(const Profile *profile, const char *frames, bool *matches) {
    enum { UNTESTED, DIFFERS, MATCHES };
    Buffer memory = {0};
    uint8_t *by_name = buffer_extend(&memory, interner_count(&profile->strings) + 1);
    for (uint32_t number = 1; number <= interner_count(&profile->sites); number++) {
        const Site *site = profile_site(profile, number);
        uint32_t name = site->full_name ? site->full_name : site->name;
        uint8_t *result = by_name ? &by_name[name] : &(uint8_t){UNTESTED};
        *result = *result                                                       ? *result
                  : name_begins_with_any(profile_string(profile, name), frames) ? MATCHES
                                                                                : DIFFERS;
        matches[number] = site->type != FRAME_TYPE_LABEL && *result == MATCHES;
    }
    buffer_free(&memory);
}

const bool *sites_among(Explainer *explainer, const char *frames) {
    Buffer *sets = &explainer->frame_sets;
    for (size_t i = 0; i < BUFFER_COUNT(sets, FrameSet); i++) {
        if (BUFFER_ITEMS(sets, FrameSet)[i].frames == frames) {
            return BUFFER_ITEMS(&BUFFER_ITEMS(sets, FrameSet)[i].matches, bool);
        }
    }
    const Profile *profile = explainer->profile;
    FrameSet *set = buffer_extend(sets, sizeof *set);
    bool *matches = set ? buffer_extend(&set->matches, interner_count(&profile->sites) + 1) : NULL;
    if (set) {
        set->frames = frames;
    }
    if (matches) {
        match_sites(profile, frames, matches);
    }
    explainer->result->failed |= !matches;
    return matches;
}

int find_frame_within(Explainer *explainer, uint32_t stack, const char *frames, size_t depth) {
    const bool *matches = sites_among(explainer, frames);
    Numbers sites = sites_of(explainer, stack);
    for (size_t i = 0; matches && i < MIN(sites.count, depth); i++) {
        if (matches[sites.items[i]]) {
            return (int)i;
        }
    }
    return -1;
}

int find_frame(Explainer *explainer, uint32_t stack, const char *frames) {
    return find_frame_within(explainer, stack, frames, SIZE_MAX);
}

int innermost_java(const Explainer *explainer, uint32_t stack) {
    for (int depth = 0; depth < (int)sites_of(explainer, stack).count; depth++) {
        if (site_is_java(frame_at(explainer, stack, depth))) {
            return depth;
        }
    }
    return -1;
}

uint32_t innermost_outside_jdk(const Explainer *explainer, uint32_t stack) {
    for (int depth = 0; depth < (int)sites_of(explainer, stack).count; depth++) {
        if (site_is_application_code(explainer->profile, frame_at(explainer, stack, depth))) {
            return frame_at(explainer, stack, depth)->name;
        }
    }
    return 0;
}

bool is_parked(Explainer *explainer, uint32_t stack) {
    enum { FRAMES_OF_A_YIELD = 4 };
    int depth = find_frame(explainer, stack, parking);
    return depth >= 0 && depth <= innermost_java(explainer, stack) + FRAMES_OF_A_YIELD;
}

Activity activity_if_waiting(Explainer *explainer, uint32_t stack) {
    return activity_of_stack(explainer->profile, stack, &explainer->meanings).if_waiting;
}

bool has_frame(Explainer *explainer, uint32_t stack, const void *frames) {
    return find_frame(explainer, stack, frames) >= 0;
}

void frame_sets_free(Explainer *explainer) {
    BUFFER_FOR_EACH(FrameSet, set, &explainer->frame_sets) {
        buffer_free(&set->matches);
    }
    buffer_free(&explainer->frame_sets);
}
