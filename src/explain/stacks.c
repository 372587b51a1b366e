/* Tests stacks, and ranks the methods that are to blame for them. Each answer is cached, as every rule asks. */
#include "analysis/choice.h"
#include "explain/rule.h"
#include "profile/ownership.h"

/* A filter or an interceptor is the application's code, but the time inside these calls is not its doing. */
static const char *const calls_that_pass_on[] = {".doFilter", ".proceed", "SpringApplication.run",
                                                 "ServerCallHandler.startCall"};
static const char parking[] = "jdk.internal.misc.Unsafe.park sun.misc.Unsafe.park java.lang.Object.wait "
                              "java.lang.Thread.sleep java.lang.VirtualThread.park "
                              "java.util.concurrent.locks.LockSupport.park ";

typedef struct {
    const char *frames;
    Buffer matches; /* bool, by site */
} FrameSet;

typedef struct {
    const Series *series;
    Buffer weights; /* Weight, by stack */
} StackWeights;

bool begins_with_any_of(Text name, const char *list) {
    for (size_t size; *list; list += size + 1) {
        size_t same = 0;
        size = strcspn(list, " ");
        while (same < size && same < name.size &&
               (name.data[same] == '/' ? '.' : name.data[same]) == (list[same] == '~' ? ' ' : list[same])) {
            same++;
        }
        if (same == size) {
            return true;
        }
    }
    return false;
}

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
            site->type != FRAME_TYPE_LABEL && begins_with_any_of(full_name_of(profile, site), frames);
    }
    explainer->result->failed |= !matches;
    return matches;
}

static Numbers sites_of(const Explainer *explainer, uint32_t stack) {
    return stack ? numbers_in(&explainer->profile->stacks, stack) : (Numbers){0};
}

static int find_within(Explainer *explainer, uint32_t stack, const char *frames, size_t depth) {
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
    return find_within(explainer, stack, frames, SIZE_MAX);
}

int find_callee(Explainer *explainer, uint32_t stack, const char *frames) {
    StackBlame blame = blame_of(explainer, stack);
    return find_within(explainer, stack, frames, blame.is_own ? blame.depth : SIZE_MAX);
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
    StackBlame blame = {found.method, found.callee, .has_java = innermost_java(explainer, stack) >= 0,
                        .is_known = true};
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

StackBlame blame_of(Explainer *explainer, uint32_t stack) {
    Buffer *cache = &explainer->blames;
    size_t size = (interner_count(&explainer->profile->stacks) + 1) * sizeof(StackBlame);
    if (!stack || (!cache->size && !buffer_extend(cache, size))) {
        explainer->result->failed |= cache->failed;
        return (StackBlame){0};
    }
    StackBlame *cached = BUFFER_ITEMS(cache, StackBlame) + stack;
    if (!cached->is_known) {
        *cached = find_blame(explainer, stack);
    }
    return *cached;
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

bool has_frame(Explainer *explainer, uint32_t stack, const void *frames) {
    return find_frame(explainer, stack, frames) >= 0;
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

const Series *series_of(const Explainer *explainer, KindId kind) {
    const Series *series = profile_best_of(explainer->profile, kind);
    return series && series->sum.count ? series : NULL;
}

uint64_t total_of(const Series *series, Weight weight) {
    return series_goes_by_total(series) ? weight.total
           : series->kind->by_clock     ? MIN(weight.count, UINT64_C(1) << 38) * USUAL_CPU_INTERVAL
                                        : weight.count;
}

/* By stack; NULL if memory ran out. */
static const Weight *weights_of(Explainer *explainer, const Series *series) {
    Buffer *all = &explainer->stack_weights;
    for (size_t i = 0; i < BUFFER_COUNT(all, StackWeights); i++) {
        if (BUFFER_ITEMS(all, StackWeights)[i].series == series) {
            return BUFFER_ITEMS(&BUFFER_ITEMS(all, StackWeights)[i].weights, Weight);
        }
    }
    size_t size = (interner_count(&explainer->profile->stacks) + 1) * sizeof(Weight);
    StackWeights *entry = buffer_extend(all, sizeof *entry);
    Weight *weights = entry ? buffer_extend(&entry->weights, size) : NULL;
    if (entry) {
        entry->series = series;
    }
    for (uint32_t number = 1; weights && number <= interner_count(&series->buckets); number++) {
        Weight *sum = &weights[INTERNED(&series->buckets, Bucket, number)->stack];
        sum->count += series_weight(series, number).count;
        sum->total += series_weight(series, number).total;
    }
    explainer->result->failed |= !weights;
    return weights;
}

uint64_t weight_of_stack(Explainer *explainer, const Series *series, uint32_t stack) {
    const Weight *weights = series ? weights_of(explainer, series) : NULL;
    return weights ? total_of(series, weights[stack]) : 0;
}

static int heaviest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const MethodSum *a = left, *b = right;
    return a->total != b->total ? (a->total < b->total ? 1 : -1)
                                : (a->stack > b->stack) - (a->stack < b->stack);
}

static void add_to_sums(Buffer *sums, Table *positions, MethodSum more) {
    uint64_t key = (uint64_t)more.label << 32 | more.method, position = table_get(positions, key);
    if (position) {
        MethodSum *sum = BUFFER_ITEMS(sums, MethodSum) + position - 1, before = *sum;
        *sum = more.total > before.heaviest ? more : before;
        sum->total = before.total + more.total;
        sum->samples = before.samples + more.samples;
    } else {
        buffer_append(sums, &more, sizeof more);
        sums->failed = sums->failed || !table_put(positions, key, BUFFER_COUNT(sums, MethodSum));
    }
}

Ranking rank_methods(Explainer *explainer, RankingQuery query) {
    const Weight *weights = query.series ? weights_of(explainer, query.series) : NULL;
    Ranking ranking = {0};
    Buffer sums = {0};
    Table positions = {0};
    for (uint32_t stack = 1; weights && stack <= interner_count(&explainer->profile->stacks); stack++) {
        uint64_t total = total_of(query.series, weights[stack]);
        if (total && !sums.failed && (!query.test || query.test(explainer, stack, query.context))) {
            StackBlame blame = blame_of(explainer, stack);
            const Site *top = frame_at(explainer, stack, 0);
            uint32_t label = query.by_label && top->type == FRAME_TYPE_LABEL ? top->name : 0;
            bool is_code = frame_at(explainer, stack, (int)blame.depth)->type != FRAME_TYPE_LABEL;
            uint32_t method = query.by_innermost ? innermost_outside_jdk(explainer, stack)
                              : is_code          ? blame.method
                                                 : 0;
            add_to_sums(&sums, &positions,
                        (MethodSum){method, label, total, weights[stack].count, stack, blame.callee, total});
            ranking.total += total;
            ranking.samples += weights[stack].count;
        }
    }
    buffer_sort(&sums, sizeof(MethodSum), heaviest_first, NULL);
    for (; ranking.count < MIN(BUFFER_COUNT(&sums, MethodSum), COUNT_OF(ranking.top)); ranking.count++) {
        ranking.top[ranking.count] = BUFFER_ITEMS(&sums, MethodSum)[ranking.count];
    }
    explainer->result->failed |= sums.failed;
    buffer_free(&sums);
    table_free(&positions);
    return ranking;
}

static void add_to_part(Explainer *explainer, Table *sums, uint32_t key, uint64_t total, uint32_t *heaviest) {
    explainer->result->failed |= !table_put(sums, key, table_get(sums, key) + total);
    *heaviest = table_get(sums, key) > table_get(sums, *heaviest) ? key : *heaviest;
}

MethodParts method_parts_of(Explainer *explainer, const Series *series, uint32_t method) {
    const Weight *weights = weights_of(explainer, series);
    MethodParts parts = {0};
    Table lines = {0}, callees = {0};
    for (uint32_t stack = 1; weights && stack <= interner_count(&explainer->profile->stacks); stack++) {
        uint64_t total = total_of(series, weights[stack]);
        StackBlame blame = total ? blame_of(explainer, stack) : (StackBlame){0};
        if (total && blame.method == method) {
            add_to_part(explainer, &lines, blame.line, total, &parts.line);
            add_to_part(explainer, &callees, blame.callee, total, &parts.callee);
        }
    }
    parts.line_total = table_get(&lines, parts.line);
    parts.callee_total = table_get(&callees, parts.callee);
    table_free(&lines);
    table_free(&callees);
    return parts;
}

uint64_t cpu_of_threads(const Explainer *explainer, const char *names) {
    const Profile *profile = explainer->profile;
    const Series *cpu = explainer->result->cpu;
    uint64_t time = 0;
    for (uint32_t number = 1; cpu && number <= interner_count(&cpu->buckets); number++) {
        uint32_t name = profile_thread(profile, INTERNED(&cpu->buckets, Bucket, number)->thread).name;
        time += begins_with_any_of(profile_string(profile, name), names)
                    ? total_of(cpu, series_weight(cpu, number))
                    : 0;
    }
    return time;
}

void stack_caches_free(Explainer *explainer) {
    for (size_t i = 0; i < BUFFER_COUNT(&explainer->frame_sets, FrameSet); i++) {
        buffer_free(&BUFFER_ITEMS(&explainer->frame_sets, FrameSet)[i].matches);
    }
    for (size_t i = 0; i < BUFFER_COUNT(&explainer->stack_weights, StackWeights); i++) {
        buffer_free(&BUFFER_ITEMS(&explainer->stack_weights, StackWeights)[i].weights);
    }
    buffer_free(&explainer->frame_sets);
    buffer_free(&explainer->stack_weights);
    buffer_free(&explainer->blames);
    buffer_free(&explainer->meanings);
}
