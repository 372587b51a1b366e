#include "analysis/thread_state.h"

#include "profile/idleness.h"
#include "profile/ownership.h"

/* Frames, or the classes of what a thread is parked on. */
static const char *const lock_prefixes[] = {"ObjectMonitor::enter", "java.util.concurrent.locks.Reentrant",
                                            "java.util.concurrent.locks.StampedLock"};

static bool is_at_lock(const Profile *profile, Numbers stack) {
    for (size_t i = 0; i < stack.count; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        if (site_is_application_code(profile, site)) {
            return false;
        }
        for (size_t known = 0; known < COUNT_OF(lock_prefixes); known++) {
            if (text_starts_with(profile_string(profile, site->name), lock_prefixes[known])) {
                return true;
            }
        }
    }
    return false;
}

SampledState thread_state_of_activity(Activity activity) {
    switch (activity) {
    case ACTIVITY_RUNNING:
    case ACTIVITY_CORE: return THREAD_RUNNING;
    case ACTIVITY_LOCK: return THREAD_AT_LOCK;
    case ACTIVITY_SOCKET: return THREAD_AT_SOCKET;
    case ACTIVITY_FILE: return THREAD_AT_FILE;
    case ACTIVITY_PAUSED: return THREAD_PAUSED;
    case ACTIVITY_QUEUED: return THREAD_QUEUED;
    default: return THREAD_WAITING;
    }
}

static SampledState classify_asleep(ThreadStates *states, uint32_t stack) {
    const Profile *profile = states->profile;
    Numbers sites = numbers_in(&profile->stacks, stack);
    return idleness_classify(profile, sites) != IDLE_NOT ? THREAD_IDLE
           : is_at_lock(profile, sites)
               ? THREAD_AT_LOCK
               : thread_state_of_activity(activity_of_stack(profile, stack, &states->meanings).if_waiting);
}

/* The cache holds the state plus one, and 0 for a stack that has not been classified. */
static SampledState state_if_asleep(ThreadStates *states, uint32_t stack) {
    Buffer *cache = &states->states_if_asleep;
    if (!cache->size && !buffer_extend(cache, interner_count(&states->profile->stacks) + 1)) {
        return classify_asleep(states, stack);
    }
    if (!cache->data[stack]) {
        cache->data[stack] = (uint8_t)(1 + classify_asleep(states, stack));
    }
    return (SampledState)(cache->data[stack] - 1);
}

SampledState thread_state_of(ThreadStates *states, uint32_t stack, LoggedState logged) {
    static const SampledState known[] = {[LOGGED_RUNNING] = THREAD_RUNNING,
                                         [LOGGED_AT_LOCK] = THREAD_AT_LOCK,
                                         [LOGGED_AT_SOCKET] = THREAD_AT_SOCKET,
                                         [LOGGED_AT_FILE] = THREAD_AT_FILE};
    if (logged < COUNT_OF(known)) {
        return known[logged];
    }
    SampledState state = state_if_asleep(states, stack);
    return logged == LOGGED_IN_NATIVE && state == THREAD_WAITING ? THREAD_RUNNING : state;
}

void thread_states_free(ThreadStates *states) {
    buffer_free(&states->meanings);
    buffer_free(&states->states_if_asleep);
}
