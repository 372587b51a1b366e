/* Adds up a series by stack, and ranks the methods that are to blame. */
#include "analysis/choice.h"
#include "explain/rule.h"

typedef struct {
    const Series *series;
    Buffer weights; /* Weight, by stack */
} StackWeights;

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
        time += name_begins_with_any(profile_string(profile, name), names)
                    ? total_of(cpu, series_weight(cpu, number))
                    : 0;
    }
    return time;
}

void stack_weights_free(Explainer *explainer) {
    BUFFER_FOR_EACH(StackWeights, entry, &explainer->stack_weights) {
        buffer_free(&entry->weights);
    }
    buffer_free(&explainer->stack_weights);
}
