#include "analysis/excess.h"

#include <math.h>

#include "base/hash.h"
#include "base/min_max.h"

enum { MOST_CAUSES = 6 };

/* Of one side of a comparison. */
typedef struct {
    double explained;
    double core, core_variance; /* the time spent waiting for a core, which is a difference of two estimates */
    double runnable;
} SideSums;

typedef struct {
    const Profile *profile;
    RequestTimer timer;
    RequestComparison result;
    Table positions;      /* of causes, plus one */
    Table typical_stacks; /* from a stack to how often typical requests were seen in it */
    Table typical_calls;  /* the same for each method in those */
    Table blames;         /* by stack */
    const Request *request;
    bool is_slow;
    double scale; /* one over the number of requests */
    SideSums side;
    double request_variances[2]; /* of its time when ready to run, and of its CPU time */
} CauseSums;

static Blame blame_of(CauseSums *sums, uint32_t stack) {
    uint64_t known = stack ? table_get(&sums->blames, stack) : 0;
    if (stack && !known) {
        Blame blame = ownership_blame(sums->profile, stack);
        known = (uint64_t)blame.method << 32 | blame.callee;
        table_put(&sums->blames, stack, known);
    }
    return (Blame){(uint32_t)(known >> 32), (uint32_t)known};
}

static double *side_of(const CauseSums *sums, Cause *cause) {
    return sums->is_slow ? &cause->slow : &cause->typical;
}

static Cause *cause_for(CauseSums *sums, const Charge *charge) {
    Buffer *causes = &sums->result.causes;
    Blame blame = blame_of(sums, charge->activity == ACTIVITY_PROBE ? 0 : charge->stack);
    uint64_t key = hash_word(hash_word(0, (uint64_t)blame.method << 8 | charge->activity), charge->reason);
    uint64_t position = table_get(&sums->positions, key);
    if (!position) {
        Cause cause = {charge->activity, charge->reason, blame,
                       .heaviest.stack = blame.method ? charge->stack : 0};
        buffer_append(causes, &cause, sizeof cause);
        position = BUFFER_COUNT(causes, Cause);
        causes->failed = causes->failed || !table_put(&sums->positions, key, position);
    }
    return causes->failed ? NULL : BUFFER_ITEMS(causes, Cause) + position - 1;
}

static void take_charge(void *state, const Charge *charge) {
    CauseSums *sums = state;
    Cause *cause = cause_for(sums, charge);
    if (!cause) {
        return;
    }
    *side_of(sums, cause) += charge->time * sums->scale;
    if (sums->is_slow && cause->blame.method && charge->time > cause->heaviest.time) {
        cause->heaviest = *charge;
        cause->heaviest_request = sums->request;
        cause->blame = blame_of(sums, charge->stack);
    }
    uint64_t samples = (uint64_t)MIN(charge->samples, UINT32_MAX);
    sums->result.samples += sums->is_slow ? samples : 0;
    if (!sums->is_slow && samples && charge->stack && charge->activity != ACTIVITY_PAUSED) {
        sums->result.causes.failed |= !table_put(&sums->typical_stacks, charge->stack,
                                                 table_get(&sums->typical_stacks, charge->stack) + samples);
    }
    *(charge->activity == ACTIVITY_CORE ? &sums->side.core : &sums->side.explained) += charge->time;
    if (samples && (charge->activity == ACTIVITY_CORE || charge->activity == ACTIVITY_RUNNING)) {
        double each = charge->time / charge->samples; /* a run of samples is off by less than one in all */
        sums->request_variances[charge->activity == ACTIVITY_RUNNING] = each * each / 2;
        sums->side.runnable += charge->activity == ACTIVITY_CORE ? charge->time : 0;
    }
}

#define FOR_EACH_CAUSE(cause, causes) BUFFER_FOR_EACH(Cause, cause, causes)

/* Sampling noise must not pass for a lack of cores. While a quota holds the process, our own threads are held
 * too and take no samples, so then the time that none explains is such waiting as well. */
static void settle_side(CauseSums *sums, double length, double throttled) {
    SideSums side = sums->side;
    bool is_real = side.core > 1.5 * sqrt(side.core_variance) && side.core > side.runnable / 20;
    FOR_EACH_CAUSE(cause, &sums->result.causes) {
        *side_of(sums, cause) = cause->activity == ACTIVITY_CORE && !is_real ? 0 : *side_of(sums, cause);
    }
    double unseen = MAX(length - side.explained - (is_real ? side.core : 0), 0);
    double held = sums->profile->requests.has_wall ? MIN(unseen, throttled) : 0;
    take_charge(sums, &(Charge){ACTIVITY_CORE, .time = held});
    take_charge(sums, &(Charge){ACTIVITY_UNSEEN, .time = unseen - held});
    FOR_EACH_CAUSE(cause, &sums->result.causes) {
        cause->is_throttled |= sums->is_slow && throttled > (MAX(side.core, 0) + held) / 4;
    }
}

static double charge_request(CauseSums *sums, const Request *request, TimeRange within) {
    sums->request = request;
    sums->request_variances[0] = sums->request_variances[1] = 0;
    request_time_charge(&sums->timer, request, within);
    sums->side.core_variance += sums->request_variances[0] + sums->request_variances[1];
    return (double)(MIN(request->end, within.end) - MAX(request->first.range.start, within.start));
}

/* Their positions, as uint32_t. Requests are sorted by length, but those that are near in time share their
 * samples, and so the processor's cache. */
static Buffer order_roughly_by_time(const Profile *profile, RequestSlice requests) {
    enum { SLOTS = 4096 };
    Buffer order = {0}, memory = {0};
    uint32_t *positions = buffer_extend(&order, requests.count * sizeof *positions);
    size_t slots = requests.count > SLOTS ? SLOTS : 1;
    uint32_t *next = positions ? buffer_extend(&memory, (slots + 1) * sizeof *next) : NULL;
    TimeRange whole = profile_time_range(profile);
    uint64_t width = (whole.end - whole.start) / slots + 1;
    for (size_t i = 0; next && i < requests.count; i++) {
        next[MIN((requests.first[i].end - whole.start) / width, slots - 1) + 1]++;
    }
    for (size_t slot = 1; next && slot < slots; slot++) {
        next[slot] += next[slot - 1];
    }
    for (uint32_t i = 0; next && i < requests.count; i++) {
        positions[next[MIN((requests.first[i].end - whole.start) / width, slots - 1)]++] = i;
    }
    order.failed |= memory.failed;
    buffer_free(&memory);
    return order;
}

/* Returns their mean length. One request has too few samples, so the time that no sample explains is worked out
 * from the sum over all of them. */
static double charge_all(CauseSums *sums, RequestSlice requests) {
    double length = 0, throttled = 0;
    sums->scale = 1 / (double)MAX(requests.count, 1);
    sums->side = (SideSums){0};
    Buffer order = order_roughly_by_time(sums->profile, requests);
    BUFFER_FOR_EACH(uint32_t, position, &order) {
        const Request *request = &requests.first[*position];
        TimeRange whole = {request->first.range.start, request->end};
        length += charge_request(sums, request, whole);
        throttled += (double)MIN(pauses_throttled_around(&sums->profile->pauses, request->process, whole),
                                 request_length(request));
    }
    sums->result.causes.failed |= order.failed;
    buffer_free(&order);
    settle_side(sums, length, throttled);
    return length * sums->scale;
}

static double excess_of(const Cause *cause) {
    return cause->slow - cause->typical;
}

static int by_excess(const void *left, const void *right, void *unused) {
    (void)unused;
    return (excess_of(left) < excess_of(right)) - (excess_of(left) > excess_of(right));
}

static int named_first(const void *left, const void *right, void *unused) {
    const Cause *a = left, *b = right;
    bool is_a_named = a->heaviest.time > 0, is_b_named = b->heaviest.time > 0;
    return is_a_named != is_b_named ? is_b_named - is_a_named : by_excess(left, right, unused);
}

static void fold_causes(Buffer *causes) {
    buffer_sort(causes, sizeof(Cause), named_first, NULL);
    Cause *all = BUFFER_ITEMS(causes, Cause);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(causes, Cause); i++) {
        size_t same = all[i].activity == ACTIVITY_CORE || all[i].activity == ACTIVITY_PAUSED ? 0 : kept;
        while (same < kept && (all[same].activity != all[i].activity || all[same].reason != all[i].reason)) {
            same++;
        }
        if (same < kept) {
            all[same].slow += all[i].slow;
            all[same].typical += all[i].typical;
        } else {
            all[kept++] = all[i];
        }
    }
    causes->size = kept * sizeof *all;
    buffer_sort(causes, sizeof(Cause), by_excess, NULL);
}

/* Returns the next method inwards that is the application's and has another name, or 0. */
static uint32_t next_method(const Profile *profile, Numbers *stack, uint32_t from) {
    while (stack->count) {
        const Site *site = profile_site(profile, stack->items[--stack->count]);
        if (site->name != from && site_is_own_code(profile, site)) {
            return site->name;
        }
    }
    return 0;
}

static void count_typical_calls(CauseSums *sums) {
    for (size_t i = 0; i < sums->typical_stacks.capacity; i++) {
        TableSlot seen = sums->typical_stacks.slots[i];
        Numbers stack = seen.value ? numbers_in(&sums->profile->stacks, (uint32_t)seen.key) : (Numbers){0};
        for (uint32_t name = 0; (name = next_method(sums->profile, &stack, name));) {
            sums->result.causes.failed |=
                !table_put(&sums->typical_calls, name, table_get(&sums->typical_calls, name) + seen.value);
        }
    }
}

static uint32_t find_method(const CauseSums *sums, const Cause *cause) {
    const Table *calls = &sums->typical_calls;
    bool is_own_doing =
        cause->heaviest.stack && cause->activity != ACTIVITY_PAUSED && cause->activity != ACTIVITY_CORE;
    Numbers stack = is_own_doing ? numbers_in(&sums->profile->stacks, cause->heaviest.stack) : (Numbers){0};
    for (uint32_t caller = 0, name; (name = next_method(sums->profile, &stack, caller)); caller = name) {
        uint64_t seldom = table_get(calls, caller) / 10;
        if (caller && table_get(calls, name) < seldom) {
            return table_get(calls, cause->blame.method) >= seldom ? name : cause->blame.method;
        }
    }
    return cause->blame.method;
}

static RequestComparison conclude(CauseSums *sums) {
    RequestComparison *result = &sums->result;
    fold_causes(&result->causes);
    count_typical_calls(sums);
    FOR_EACH_CAUSE(cause, &result->causes) {
        cause->method = find_method(sums, cause);
        result->excess += MAX(excess_of(cause), 0);
    }
    Table *tables[] = {&sums->positions, &sums->typical_stacks, &sums->typical_calls, &sums->blames};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        table_free(tables[i]);
    }
    result->causes.failed |= !request_timer_free(&sums->timer);
    return *result;
}

RequestComparison excess_compare(const Profile *profile, RequestSlice slow, RequestSlice typical) {
    CauseSums sums = {profile, {profile, take_charge, .state = &sums}, .is_slow = true};
    sums.result.slow = charge_all(&sums, slow);
    sums.is_slow = false;
    sums.result.typical = charge_all(&sums, typical);
    return conclude(&sums);
}

RequestComparison excess_find_meanwhile(const Profile *profile, const Cause *cause) {
    CauseSums sums = {profile, {profile, take_charge, .state = &sums}, .is_slow = true, .scale = 1};
    const Request *own = cause->heaviest_request;
    TimeRange wait = cause->heaviest.range;
    bool is_shared = own && (cause->activity == ACTIVITY_LOCK ||
                             activity_of_stack(profile, cause->heaviest.stack, &sums.timer.meanings).is_pool);
    double length = 0;
    for (size_t i = 0; is_shared && i < BUFFER_COUNT(&profile->requests.all, Request); i++) {
        const Request *other = BUFFER_ITEMS(&profile->requests.all, Request) + i;
        if (other != own && other->process == own->process && other->is_call == own->is_call &&
            other->first.range.start < wait.end && wait.start < other->end) {
            length += charge_request(&sums, other, wait);
        }
    }
    settle_side(&sums, length, 0);
    FOR_EACH_CAUSE(found, &sums.result.causes) {
        bool waits_likewise = found->activity == cause->activity && found->blame.method &&
                              (found->blame.method == cause->blame.method ||
                               activity_of_stack(profile, found->heaviest.stack, &sums.timer.meanings).is_pool);
        found->slow = waits_likewise || !found->blame.method ? 0 : found->slow;
    }
    return conclude(&sums);
}

size_t excess_count_causes(const RequestComparison *comparison) {
    const Cause *causes = BUFFER_ITEMS(&comparison->causes, Cause);
    size_t count = 0;
    while (count < MIN(BUFFER_COUNT(&comparison->causes, Cause), MOST_CAUSES) &&
           excess_of(&causes[count]) > comparison->excess / 200) {
        count++;
    }
    return count;
}

Callers excess_find_callers(const Profile *profile, const Cause *cause) {
    Numbers stack = cause->heaviest.stack ? numbers_in(&profile->stacks, cause->heaviest.stack) : (Numbers){0};
    Callers found = {0};
    bool is_past_method = false;
    for (size_t i = 0; i < stack.count && found.count < MOST_CALLERS; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        uint32_t last = found.count ? found.names[found.count - 1] : cause->method;
        is_past_method |= site->name == cause->method;
        if (is_past_method && site->name != last && site_is_own_code(profile, site)) {
            found.names[found.count++] = site->name;
        }
    }
    return found;
}

uint32_t excess_callee(const Cause *cause) {
    return cause->blame.callee || cause->blame.method == cause->method ? cause->blame.callee
                                                                       : cause->blame.method;
}
