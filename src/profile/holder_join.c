#include "profile/holder_join.h"

#include "base/min_max.h"

/* A change in the number of threads that wait for a holder. After indexing, that number from then on. */
typedef struct {
    uint64_t holder, time;
    double waiters;
} Edge;

typedef struct {
    uint32_t thread;
    uint64_t time; /* of its last wait */
    double waiting, blamed;
} Holder;

typedef struct {
    Cell cell;
    uint64_t holder, time;
    double waiting;
} Charge;

/* A thread can be renamed, so it goes by its id where it has one. */
static uint64_t identity_of(const Profile *profile, uint32_t thread) {
    uint64_t os_id = thread ? INTERNED(&profile->threads, ProfileThread, thread)->os_id : 0;
    return os_id ? os_id << 1 : profile_thread_identity(profile, thread) | 1;
}

static Holder *holder_at(const Holds *holds, uint64_t number) {
    return BUFFER_ITEMS(&holds->holders, Holder) + number - 1;
}

void holds_add_wait(Holds *holds, Profile *profile, uint32_t thread, Span span, uint64_t weight) {
    uint64_t number = table_get(&holds->holder_of_thread, identity_of(profile, thread));
    if (!number) {
        buffer_append(&holds->holders, &(Holder){.thread = thread}, sizeof(Holder));
        number = BUFFER_COUNT(&holds->holders, Holder);
        if (holds->holders.failed ||
            !table_put(&holds->holder_of_thread, identity_of(profile, thread), number)) {
            profile->failed = true;
            return;
        }
    }
    holder_at(holds, number)->waiting += (double)weight;
    holder_at(holds, number)->time = span.end;
    if (thread && span.end > span.start) {
        double waiters = (double)weight / (double)(span.end - span.start);
        buffer_append(&holds->edges, (Edge[]){{number, span.start, waiters}, {number, span.end, -waiters}},
                      2 * sizeof(Edge));
    }
}

static int in_order(const void *left, const void *right, void *unused) {
    (void)unused;
    const Edge *a = left, *b = right;
    return a->holder != b->holder ? (a->holder < b->holder ? -1 : 1)
                                  : (a->time > b->time) - (a->time < b->time);
}

void holds_index(Holds *holds) {
    Edge *edges = BUFFER_ITEMS(&holds->edges, Edge);
    buffer_sort(&holds->edges, sizeof(Edge), in_order, NULL);
    for (size_t i = 1; i < BUFFER_COUNT(&holds->edges, Edge); i++) {
        edges[i].waiters += edges[i - 1].waiters;
        edges[i].waiters =
            edges[i].waiters < 0.5 ? 0 : edges[i].waiters; /* a wait is at least one: this is rounding */
    }
}

double holds_waiters(const Holds *holds, const Profile *profile, uint32_t thread, uint64_t time) {
    const Edge *edges = BUFFER_ITEMS(&holds->edges, Edge);
    Edge sought = {table_get(&holds->holder_of_thread, identity_of(profile, thread)), time, 0};
    size_t low = 0, high = sought.holder ? BUFFER_COUNT(&holds->edges, Edge) : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (in_order(&edges[middle], &sought, NULL) <= 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0 && edges[low - 1].holder == sought.holder ? edges[low - 1].waiters : 0;
}

void holds_blame(Holds *holds, const Profile *profile, Cell cell, uint64_t time, double waiting) {
    uint64_t number = table_get(&holds->holder_of_thread, identity_of(profile, cell.thread));
    holder_at(holds, number)->blamed += waiting;
    cell.thread = holder_at(holds, number)->thread;
    buffer_append(&holds->blames, &(Charge){cell, number, time, waiting}, sizeof(Charge));
}

void holds_add_sample(Holds *holds, Cell cell, uint64_t time, uint64_t weight) {
    buffer_append(&holds->samples, &(Charge){cell, .time = time, (double)weight}, sizeof(Charge));
}

size_t holds_count_blames(const Holds *holds) {
    return BUFFER_COUNT(&holds->blames, Charge);
}

static void add(Profile *profile, Cell cell, uint64_t time, uint64_t count, double waiting) {
    Series *series = profile_add_series(profile, (SeriesKey){KIND_HOLDERS, 0});
    if (!series) {
        return;
    }
    series->events++;
    if (cell.stack && waiting >= 1) {
        profile_add_sample(profile, series, cell, time, (Weight){count, (uint64_t)MIN(waiting, 0x1p62)});
    }
}

static void add_unexplained(Profile *profile, const Holder *holder, KindId of_samples) {
    const char *note = !holder->thread          ? "[holder_unknown]"
                       : of_samples == KIND_CPU ? "[holder_off_cpu]"
                                                : "[holder_not_sampled]";
    Buffer sites = {0};
    buffer_append(&sites, &(uint32_t){profile_add_label(profile, text_of(note))}, sizeof(uint32_t));
    add(profile, (Cell){profile_add_stack(profile, &sites), holder->thread, 0}, holder->time, 1,
        holder->waiting - holder->blamed);
    buffer_free(&sites);
}

/* They share out the waiting that has no holder. In a chunk that has none, as it is recorded later, they stand
 * for nothing. */
static void add_samples(Holds *holds, Profile *profile) {
    const Charge *samples = BUFFER_ITEMS(&holds->samples, Charge);
    uint64_t unknown = table_get(&holds->holder_of_thread, identity_of(profile, 0));
    double sampled = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&holds->samples, Charge); i++) {
        sampled += samples[i].waiting;
    }
    for (size_t i = 0; unknown && sampled > 0 && i < BUFFER_COUNT(&holds->samples, Charge); i++) {
        Holder *holder = holder_at(holds, unknown);
        holder->blamed = holder->waiting;
        add(profile, samples[i].cell, samples[i].time, 1, samples[i].waiting * holder->waiting / sampled);
    }
    buffer_free(&holds->samples);
}

void holds_finish(Holds *holds, Profile *profile, KindId of_samples) {
    profile->failed |= holds->edges.failed || holds->blames.failed || holds->samples.failed;
    add_samples(holds, profile);
    for (size_t i = 0; i < BUFFER_COUNT(&holds->blames, Charge) && !profile->failed; i++) {
        const Charge *charge = BUFFER_ITEMS(&holds->blames, Charge) + i;
        const Holder *holder = holder_at(holds, charge->holder);
        double scale = holder->waiting / holder->blamed;
        add(profile, charge->cell, charge->time, 1,
            charge->waiting * (of_samples == KIND_CPU ? MIN(scale, 1) : scale));
    }
    for (size_t number = 1; number <= BUFFER_COUNT(&holds->holders, Holder) && !profile->failed; number++) {
        const Holder *holder = holder_at(holds, number);
        if (of_samples == KIND_CPU ? holder->blamed < holder->waiting : holder->blamed == 0) {
            add_unexplained(profile, holder, of_samples);
        }
    }
    buffer_free(&holds->edges);
    buffer_free(&holds->holders);
    buffer_free(&holds->blames);
    table_free(&holds->holder_of_thread);
}
