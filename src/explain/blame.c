/* Finds the method that is to blame for a stack. Every rule asks, so the first question answers it for all
 * stacks. */
#include "base/parallel.h"
#include "explain/rule.h"
#include "profile/ownership.h"

/* A filter or an interceptor is the application's code, but the time inside these calls is not its doing. */
static const char *const calls_that_pass_on[] = {".doFilter", ".proceed", "SpringApplication.run",
                                                 "ServerCallHandler.startCall"};

static bool passes_on(Text callee) {
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(calls_that_pass_on); i++) {
        found |= text_ends_with(callee, calls_that_pass_on[i]);
    }
    return found;
}

/* The JVM's stubs and the plumbing of method handles are no calls that the user has written. */
static bool is_written_call(const Explainer *explainer, uint32_t stack, uint32_t callee) {
    const Profile *profile = explainer->profile;
    for (int depth = 0; depth < (int)sites_of(explainer, stack).count; depth++) {
        const Site *site = frame_at(explainer, stack, depth);
        if (site->name == callee) {
            return site_is_java(site) ? !site_begins_with(profile, site, "java.lang.invoke.")
                                      : !text_is(profile_string(profile, site->library), "libjvm.so");
        }
    }
    return false;
}

static StackBlame find_blame(const Explainer *explainer, uint32_t stack) {
    const Profile *profile = explainer->profile;
    Blame found = ownership_blame(profile, stack);
    bool wants_library = passes_on(profile_string(profile, found.callee));
    StackBlame blame = {found.method, found.callee, .has_java = innermost_java(explainer, stack) >= 0};
    for (int depth = 0; depth < (int)sites_of(explainer, stack).count; depth++) {
        const Site *site = frame_at(explainer, stack, depth);
        if (site->name == found.method || (wants_library && site_is_application_code(profile, site))) {
            blame.method = site->name;
            blame.callee = site->name == found.method && is_written_call(explainer, stack, found.callee)
                               ? found.callee
                               : 0;
            blame.depth = (uint32_t)depth;
            blame.line = site->line;
            blame.is_own = !wants_library && site_is_own_code(profile, site);
            break;
        }
    }
    return blame;
}

static void find_blames(void *state, size_t first, size_t end) {
    const Explainer *explainer = state;
    for (size_t stack = MAX(first, 1); stack < end; stack++) {
        BUFFER_ITEMS(&explainer->blames, StackBlame)[stack] = find_blame(explainer, (uint32_t)stack);
    }
}

StackBlame blame_of(Explainer *explainer, uint32_t stack) {
    Buffer *cache = &explainer->blames;
    size_t count = (size_t)interner_count(&explainer->profile->stacks) + 1;
    if (!cache->size && buffer_extend(cache, count * sizeof(StackBlame))) {
        parallel_for_ranges(count, find_blames, explainer);
    }
    explainer->result->failed |= cache->failed;
    return cache->size ? BUFFER_ITEMS(cache, StackBlame)[stack] : (StackBlame){0};
}

int find_callee(Explainer *explainer, uint32_t stack, const char *frames) {
    StackBlame blame = blame_of(explainer, stack);
    return find_frame_within(explainer, stack, frames, blame.is_own ? blame.depth : SIZE_MAX);
}

static uint32_t own_caller(Explainer *explainer, uint32_t stack) {
    StackBlame blame = blame_of(explainer, stack);
    int next = (int)blame.depth + 1;
    const Site *site = next < (int)sites_of(explainer, stack).count ? frame_at(explainer, stack, next) : NULL;
    return site && site_is_own_code(explainer->profile, site) ? site->name : 0;
}

uint32_t method_behind_sleep(Explainer *explainer, uint32_t stack) {
    StackBlame blame = blame_of(explainer, stack);
    uint32_t caller = text_ends_with(profile_string(explainer->profile, blame.callee), ".sleep")
                          ? own_caller(explainer, stack)
                          : 0;
    for (uint32_t other = 1; caller && other <= interner_count(&explainer->profile->stacks); other++) {
        if (blame_of(explainer, other).method == blame.method && own_caller(explainer, other) &&
            own_caller(explainer, other) != caller) {
            return caller;
        }
    }
    return blame.method;
}

bool has_callee(Explainer *explainer, uint32_t stack, const void *frames) {
    return find_callee(explainer, stack, frames) >= 0;
}

bool has_java(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return blame_of(explainer, stack).has_java;
}

bool is_blamed(Explainer *explainer, uint32_t stack, const void *method) {
    return blame_of(explainer, stack).method == *(const uint32_t *)method;
}

bool is_own(Explainer *explainer, uint32_t stack, const void *unused) {
    (void)unused;
    return blame_of(explainer, stack).is_own;
}
