#include "analysis/view.h"

#include "base/min_max.h"
#include "base/path_order.h"
#include "profile/idleness.h"
#include "profile/ownership.h"

typedef struct {
    uint32_t label, callee;
    bool is_idle;
} PathBlame;

typedef struct {
    uint32_t label, thread;
    Basis basis;
    Weight weight;
} DoubtfulWeight;

static void add_weight(Weight *sum, Weight more) {
    sum->count += more.count;
    sum->total += more.total;
}

static uint32_t add_label(View *view, const Buffer *text, uint32_t type) {
    uint32_t label = text->failed ? 0 : interner_add_text(&view->labels, buffer_text(text));
    if (label > view->types.size) {
        buffer_append_byte(&view->types, (uint8_t)type);
    }
    view->types.failed |= !label;
    return label;
}

/* Native code goes by its library. */
static void append_package(const Profile *profile, const Site *site, Buffer *text) {
    Text name = site_is_java(site) ? site_package(profile, site) : profile_string(profile, site->library);
    for (size_t i = 0; i < name.size; i++) {
        buffer_append_byte(text, name.data[i] == '/' && site_is_java(site) ? '.' : (uint8_t)name.data[i]);
    }
    if (!name.size) {
        buffer_printf(text, site_is_java(site)                ? "[default package]"
                            : site->type == FRAME_TYPE_KERNEL ? "[kernel]"
                                                              : "[native]");
    }
}

static uint32_t label_of_site(View *view, uint32_t number, Buffer *text) {
    const Site *site = profile_site(view->profile, number);
    bool by_package = view->profile->options->by == BY_PACKAGE && site->type != FRAME_TYPE_LABEL;
    buffer_clear(text);
    if (by_package) {
        append_package(view->profile, site, text);
    } else {
        buffer_append_text(text, profile_string(view->profile, site->name));
    }
    if (view->profile->options->by_line && site->line && !by_package) {
        buffer_printf(text, ":%u", site->line);
    }
    return add_label(view, text, site->type);
}

static uint32_t label_of_thread(View *view, uint32_t thread, Buffer *text) {
    Buffer name = {0};
    buffer_clear(text);
    buffer_append_byte(text, '[');
    buffer_append_text(text, profile_describe_thread(view->profile, thread, &name));
    buffer_append_byte(text, ']');
    text->failed |= name.failed;
    buffer_free(&name);
    return add_label(view, text, FRAME_TYPE_LABEL);
}

enum { BUCKETS_IN_A_BATCH = 256 };

/* The labels of sites and threads are 0 until they are made. */
typedef struct {
    View *view;
    uint32_t *site_labels, *thread_labels;
    uint32_t *plain_labels; /* by site, only for those that are shown and not doubtful */
    TextList paths;         /* of the current batch of buckets */
    Buffer text;
} ViewBuilder;

static void note_blame(ViewBuilder *builder, uint32_t stack, uint32_t last_label) {
    const Profile *profile = builder->view->profile;
    Numbers sites = numbers_in(&profile->stacks, stack);
    Blame blame = ownership_blame(profile, stack);
    PathBlame found = {last_label, 0, idleness_known(profile, stack) != IDLE_NOT};
    for (size_t i = sites.count; i-- > 0;) {
        const Site *site = profile_site(profile, sites.items[i]);
        if (site->name == blame.method &&
            (profile->options->by != BY_MINE || site_is_own_code(profile, site))) {
            found.label = builder->site_labels[sites.items[i]];
            found.callee = blame.callee;
        }
    }
    buffer_append(&builder->view->blames, &found, sizeof found);
}

/* 0 if the site is left out. */
static uint32_t take_site(ViewBuilder *builder, uint32_t number, uint32_t bucket, uint32_t thread_label) {
    View *view = builder->view;
    const Site *site = profile_site(view->profile, number);
    uint32_t *label = &builder->site_labels[number];
    if (view->profile->options->by == BY_MINE && !site_is_own_code(view->profile, site)) {
        return 0;
    }
    *label = *label ? *label : label_of_site(view, number, &builder->text);
    if (site->doubt) {
        buffer_append(&view->doubts,
                      &(DoubtfulWeight){*label, thread_label, site->doubt, series_weight(view->series, bucket)},
                      sizeof(DoubtfulWeight));
    } else {
        builder->plain_labels[number] = *label;
    }
    return *label;
}

static const Bucket *bucket_of(const View *view, uint32_t number) {
    return INTERNED(&view->series->buckets, Bucket, number);
}

static void make_path(ViewBuilder *builder, uint32_t bucket) {
    View *view = builder->view;
    Numbers stack = numbers_in(&view->profile->stacks, bucket_of(view, bucket)->stack);
    Buffer *path = &builder->paths.bytes;
    if (!buffer_reserve(path, (stack.count + 2) * sizeof(uint32_t))) {
        return;
    }
    uint32_t *labels = BUFFER_ITEMS(path, uint32_t) + BUFFER_COUNT(path, uint32_t), thread_label = 0;
    const uint32_t *plain_labels = builder->plain_labels;
    size_t threads = view->profile->options->by_thread, count = threads;
    if (threads) {
        uint32_t thread = bucket_of(view, bucket)->thread, *label = &builder->thread_labels[thread];
        labels[0] = thread_label = *label = *label ? *label : label_of_thread(view, thread, &builder->text);
    }
    for (size_t i = stack.count; i-- > 0;) {
        uint32_t label = plain_labels[stack.items[i]];
        if (label || (label = take_site(builder, stack.items[i], bucket, thread_label))) {
            labels[count++] = label;
        }
    }
    if (count == threads) {
        buffer_clear(&builder->text);
        buffer_printf(&builder->text, "[not in your code]");
        labels[count++] = add_label(view, &builder->text, FRAME_TYPE_LABEL);
    }
    path->size += count * sizeof *labels;
    text_list_end(&builder->paths);
}

static bool add_to_path(ViewBuilder *builder, uint32_t bucket, uint32_t path) {
    View *view = builder->view;
    if (path > BUFFER_COUNT(&view->weights, Weight) && buffer_extend(&view->weights, sizeof(Weight)) &&
        view->blames_methods) {
        Numbers labels = numbers_in(&view->paths, path);
        note_blame(builder, bucket_of(view, bucket)->stack, labels.items[labels.count - 1]);
    }
    buffer_append(&view->paths_of_buckets, &path, sizeof path);
    if (!path || view->weights.failed) {
        return false;
    }
    add_weight(BUFFER_ITEMS(&view->weights, Weight) + path - 1, series_weight(view->series, bucket));
    return true;
}

/* The buckets' stacks lie all over memory, so a batch fetches them together. */
static bool add_buckets(ViewBuilder *builder, uint32_t first, uint32_t end) {
    View *view = builder->view;
    uint32_t paths[BUCKETS_IN_A_BATCH];
    text_list_clear(&builder->paths);
    for (uint32_t bucket = first; bucket < end; bucket++) {
        text_prefetch(interner_get(&view->profile->stacks, bucket_of(view, bucket)->stack));
    }
    for (uint32_t bucket = first; bucket < end; bucket++) {
        make_path(builder, bucket);
    }
    bool added = !text_list_has_failed(&builder->paths) && !view->types.failed;
    if (added) {
        interner_add_all(&view->paths, &builder->paths, paths);
    }
    for (uint32_t bucket = first; added && bucket < end; bucket++) {
        added = add_to_path(builder, bucket, paths[bucket - first]);
    }
    return added;
}

bool view_build(View *view, const Profile *profile, const Series *series, Error *error) {
    TableOrder by = (TableOrder)profile->options->by;
    *view = (View){.profile = profile,
                   .series = series,
                   .blames_methods = by == BY_MINE || (by == BY_USUAL && series->kind->ranks_app_methods)};
    size_t sites = (size_t)interner_count(&profile->sites) + 1;
    uint32_t end = interner_count(&series->buckets) + 1;
    Buffer memory = {0};
    uint32_t *labels =
        buffer_extend(&memory, (2 * sites + interner_count(&profile->threads) + 1) * sizeof *labels);
    ViewBuilder builder = {view, labels, labels ? labels + 2 * sites : NULL,
                           .plain_labels = labels ? labels + sites : NULL};
    bool built = labels != NULL;
    for (uint32_t first = 1; built && first < end; first += BUCKETS_IN_A_BATCH) {
        built = add_buckets(&builder, first, MIN(first + BUCKETS_IN_A_BATCH, end));
    }
    buffer_free(&memory);
    buffer_free(&builder.text);
    text_list_free(&builder.paths);
    return (built && !view->paths_of_buckets.failed && !view->doubts.failed && !view->blames.failed) ||
           fail(error, "out of memory");
}

void view_free(View *view) {
    interner_free(&view->labels);
    interner_free(&view->paths);
    buffer_free(&view->types);
    buffer_free(&view->weights);
    buffer_free(&view->paths_of_buckets);
    buffer_free(&view->doubts);
    buffer_free(&view->blames);
}

static int heavier_first(const View *view, Weight left, Weight right) {
    uint64_t a = view_measure(view, left), b = view_measure(view, right);
    return (a < b) - (a > b);
}

static int compare_labels(const void *argument, uint32_t left, uint32_t right) {
    const View *view = argument;
    return left == right ? 0
                         : text_compare(interner_get(&view->labels, left), interner_get(&view->labels, right));
}

static int by_self_weight(const void *left, const void *right, void *view) {
    const HotMethod *a = left, *b = right;
    bool by_total = ((const View *)view)->profile->options->by == BY_TOTAL;
    int order = by_total ? heavier_first(view, a->total, b->total) : (a->busy < b->busy) - (a->busy > b->busy);
    order = order ? order : heavier_first(view, a->self, b->self);
    order = order ? order : heavier_first(view, a->total, b->total);
    order = order ? order : compare_labels(view, a->label, b->label);
    return order ? order : compare_labels(view, a->thread, b->thread);
}

static HotMethod *hot_method_for(Buffer *methods, Table *positions, uint32_t label, uint32_t thread) {
    uint64_t key = (uint64_t)thread << 32 | label;
    uint64_t position = table_get(positions, key);
    if (!position) {
        buffer_append(methods, &(HotMethod){.label = label, .thread = thread}, sizeof(HotMethod));
        position = BUFFER_COUNT(methods, HotMethod);
        methods->failed = methods->failed || !table_put(positions, key, position);
    }
    return methods->failed ? NULL : BUFFER_ITEMS(methods, HotMethod) + position - 1;
}

static void add_own_weight(const View *view, HotMethod *method, PathBlame blame, Weight weight) {
    uint64_t measure = view_measure(view, weight);
    add_weight(&method->self, weight);
    method->busy += blame.is_idle ? 0 : measure;
    if (measure > method->heaviest) {
        method->heaviest = measure;
        method->callee = blame.callee;
    }
}

Weight view_find_hot_methods(const View *view, bool hides_idle, Buffer *methods) {
    Table positions = {0};
    Weight sum = {0};
    size_t threads = view->profile->options->by_thread;
    for (uint32_t number = 1; number <= interner_count(&view->paths) && !methods->failed; number++) {
        Numbers path = numbers_in(&view->paths, number);
        PathBlame blame = view->blames_methods ? BUFFER_ITEMS(&view->blames, PathBlame)[number - 1]
                                               : (PathBlame){.label = path.items[path.count - 1]};
        if (hides_idle && blame.is_idle) {
            continue;
        }
        for (size_t i = threads; i < path.count; i++) {
            HotMethod *method = hot_method_for(methods, &positions, path.items[i], threads ? path.items[0] : 0);
            if (method && method->last_path != number) {
                method->last_path = number;
                add_weight(&method->total, view_weight(view, number));
                if (method->label == blame.label) {
                    add_own_weight(view, method, blame, view_weight(view, number));
                }
            }
        }
        add_weight(&sum, view_weight(view, number));
    }
    for (size_t i = 0; i < BUFFER_COUNT(&view->doubts, DoubtfulWeight) && !methods->failed; i++) {
        DoubtfulWeight doubt = BUFFER_ITEMS(&view->doubts, DoubtfulWeight)[i];
        HotMethod *method = hot_method_for(methods, &positions, doubt.label, doubt.thread);
        if (method) {
            method->doubts[doubt.basis] += view_measure(view, doubt.weight);
        }
    }
    table_free(&positions);
    buffer_sort(methods, sizeof(HotMethod), by_self_weight, view);
    return sum;
}

static int by_name(const void *left, const void *right, void *argument) {
    const View *view = argument;
    Numbers a = numbers_in(&view->paths, *(const uint32_t *)left),
            b = numbers_in(&view->paths, *(const uint32_t *)right);
    for (size_t i = 0; i < a.count && i < b.count; i++) {
        if (a.items[i] != b.items[i]) {
            return compare_labels(view, a.items[i], b.items[i]);
        }
    }
    return (a.count > b.count) - (a.count < b.count);
}

static int by_weight(const void *left, const void *right, void *view) {
    int order = heavier_first(view, view_weight(view, *(const uint32_t *)left),
                              view_weight(view, *(const uint32_t *)right));
    return order ? order : by_name(left, right, view);
}

static int by_label(const void *left, const void *right, void *view) {
    return compare_labels(view, *(const uint32_t *)left, *(const uint32_t *)right);
}

void view_order_by_name(const View *view, Buffer *order) {
    Buffer labels = {0}, memory = {0};
    for (uint32_t label = 1; label <= interner_count(&view->labels); label++) {
        buffer_append(&labels, &label, sizeof label);
    }
    buffer_sort(&labels, sizeof(uint32_t), by_label, view);
    uint32_t *ranks = labels.failed ? NULL : buffer_extend(&memory, labels.size + sizeof *ranks);
    for (uint32_t rank = 0; ranks && rank < BUFFER_COUNT(&labels, uint32_t); rank++) {
        ranks[BUFFER_ITEMS(&labels, uint32_t)[rank]] = rank;
    }
    if (ranks) {
        path_order_sort(&(PathOrder){&view->paths, false, ranks}, order);
    }
    order->failed |= !ranks;
    buffer_free(&labels);
    buffer_free(&memory);
}

void view_order_by_weight(const View *view, Buffer *order) {
    for (uint32_t number = 1; number <= interner_count(&view->paths); number++) {
        buffer_append(order, &number, sizeof number);
    }
    buffer_sort(order, sizeof(uint32_t), by_weight, view);
}
