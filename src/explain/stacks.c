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

static Text full_name_of(const Profile *profile, const Site *site) {
    return profile_string(profile, site->full_name ? site->full_name : site->name);
}

/* NULL if memory ran out. */
static const bool *sites_among(Explainer *explainer, const char *frames) {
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
    for (uint32_t number = 1; matches && number <= interner_count(&profile->sites); number++) {
        const Site *site = profile_site(profile, number);
        matches[number] =
            site->type != FRAME_TYPE_LABEL && name_begins_with_any(full_name_of(profile, site), frames);
    }
    explainer->result->failed |= !matches;
    return matches;
}

Numbers sites_of(const Explainer *explainer, uint32_t stack) {
    return stack ? numbers_in(&explainer->profile->stacks, stack) : (Numbers){0};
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

const Site *frame_at(const Explainer *explainer, uint32_t stack, int depth) {
    return profile_site(explainer->profile, numbers_in(&explainer->profile->stacks, stack).items[depth]);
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
