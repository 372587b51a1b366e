/* The events that go with waits for locks: their true lengths, their holders, and deadlocks. */

#include "base/min_max.h"
#include "profile/deadlocks.h"
#include "profile/loader.h"

static uint64_t length_of(const Row *event) {
    return (uint64_t)MAX(chunk_span(event->chunk, (int64_t)row_named(event, "duration")), 0);
}

static bool is_in_span(const Profile *profile, uint64_t time) {
    return time >= profile->window.span.start && time <= profile->window.span.end;
}

/* A wait in parts counts once. A part begins where the one before ended, but for the rounding of a cut's time.
 */
static bool continues_wait(Loader *loader, uint64_t identity, const Row *hold) {
    enum { ROUNDING = 64 };
    Table *open = &loader->profile->open_waits;
    uint64_t end = table_get(open, identity);
    uint64_t start = row_named(hold, "startTime");
    if (row_named(hold, "open")) {
        loader->profile->failed |= !table_put(open, identity, start + row_named(hold, "duration"));
    } else if (end) {
        table_remove(open, identity);
    }
    return end && end - start < ROUNDING;
}

uint64_t locks_count_waits(Loader *loader, const Row *wait, uint64_t identity) {
    const Chunk *chunk = wait->chunk;
    Cursor records = loader->rest;
    EventRecord next;
    Row hold;
    if (!loader->has_holds || !chunk_next_event(chunk, &records, &next) ||
        !text_is(type_name(&chunk->types, next.type), "jplumb.LockHold") ||
        !row_read(&hold, chunk, next.type, &next.body)) {
        return 1;
    }
    double length = (double)MAX(length_of(&hold), 1), weight = (double)row_named(&hold, "weight");
    double waits = continues_wait(loader, identity, &hold) ? 0 : MIN(MAX(weight / length, 1), UINT32_MAX);
    uint64_t count = (uint64_t)(loader->part_of_a_wait + waits);
    loader->part_of_a_wait += waits - (double)count;
    return count;
}

void locks_add_wait(Loader *loader, const Binding *binding, const Row *event, int holder, uint64_t weight) {
    Profile *profile = loader->profile;
    uint64_t start = time_of(binding, event), length = length_of(event);
    if (loader_wants(loader, KIND_HOLDERS) && is_in_span(profile, start)) {
        holds_add_wait(&loader->holds, profile,
                       loader->has_holder_samples ? 0 : constants_thread(&loader->constants, event, holder),
                       (Span){start, start + length}, MAX(weight, length));
    }
}

void take_hold(Loader *loader, const Binding *binding, const Row *event) {
    locks_add_wait(loader, binding, event, row_find(event, "holder"), row_named(event, "weight"));
}

void take_holder_sample(Loader *loader, const Binding *binding, const Row *event) {
    uint64_t time = time_of(binding, event);
    if (loader_wants(loader, KIND_HOLDERS) && is_in_span(loader->profile, time)) {
        Cell cell = {constants_stack(&loader->constants, event, binding->stack, 0, 0),
                     constants_thread(&loader->constants, event, binding->thread), 0};
        holds_add_sample(&loader->holds, cell, time, row_named(event, "weight"));
    }
}

void take_deadlock(Loader *loader, const Binding *binding, const Row *event) {
    Profile *profile = loader->profile;
    Constants *constants = &loader->constants;
    uint64_t time = time_of(binding, event), since = time - MIN(row_named(event, "waited"), time);
    if (time < profile->window.span.start || since > profile->window.span.end) {
        return;
    }
    uint32_t stack = constants_stack(constants, event, binding->stack, 0, 0);
    uint32_t lock = constants_class(constants, event, row_find(event, "lockClass"));
    uint32_t thread = constants_exact_thread(constants, event, binding->thread);
    deadlocks_add(profile,
                  (Deadlocked){hash_word(loader->settings.process, row_named(event, "cycle")),
                               constants_identity(constants, event, binding->thread),
                               constants_identity(constants, event, row_find(event, "holder")), since, time,
                               thread, lock ? profile_site(profile, lock)->name : 0,
                               stack ? profile_site(profile, profile_place_of(profile, stack))->name : 0});
}
