#include "profile/holder_join.h"

#include "base/min_max.h"

/* A change in the number of threads that wait for a holder. holder_join_index turns the changes into running
 * sums. */
typedef struct {
    uint64_t holder, time;
    double waiters;
} WaiterEdge;

typedef struct {
    uint32_t thread;
    uint64_t time; /* of its last wait */
    double waiting, charged;
} HolderTotals;

typedef struct {
    Bucket bucket;
    uint64_t holder, time;
    double waiting;
} HolderCharge;

/* A thread can be renamed, so it is known by its OS id where it has one. */
static uint64_t identity_of(const Profile *profile, uint32_t thread) {
    ProfileThread known = profile_thread(profile, thread);
    return known.os_id ? known.os_id << 1 : known.identity | 1;
}

static HolderTotals *holder_at(const HolderJoin *join, uint64_t number) {
    return BUFFER_ITEMS(&join->holders, HolderTotals) + number - 1;
}

void holder_join_add_wait(HolderJoin *join, Profile *profile, uint32_t thread, TimeRange range,
                          uint64_t weight) {
    uint64_t number = table_get(&join->holder_of_thread, identity_of(profile, thread));
    if (!number) {
        buffer_append(&join->holders, &(HolderTotals){.thread = thread}, sizeof(HolderTotals));
        number = BUFFER_COUNT(&join->holders, HolderTotals);
        if (join->holders.failed || !table_put(&join->holder_of_thread, identity_of(profile, thread), number)) {
            profile->failed = true;
            return;
        }
    }
    holder_at(join, number)->waiting += (double)weight;
    holder_at(join, number)->time = range.end;
    if (thread && range.end > range.start) {
        double waiters = (double)weight / (double)(range.end - range.start);
        buffer_append(&join->edges,
                      (WaiterEdge[]){{number, range.start, waiters}, {number, range.end, -waiters}},
                      2 * sizeof(WaiterEdge));
    }
}

static int in_order(const void *left, const void *right, void *unused) {
    (void)unused;
    const WaiterEdge *a = left, *b = right;
    return a->holder != b->holder ? (a->holder < b->holder ? -1 : 1)
                                  : (a->time > b->time) - (a->time < b->time);
}

void holder_join_index(HolderJoin *join) {
    WaiterEdge *edges = BUFFER_ITEMS(&join->edges, WaiterEdge);
    buffer_sort(&join->edges, sizeof(WaiterEdge), in_order, NULL);
    for (size_t i = 1; i < BUFFER_COUNT(&join->edges, WaiterEdge); i++) {
        edges[i].waiters += edges[i - 1].waiters;
        edges[i].waiters =
            edges[i].waiters < 0.5 ? 0 : edges[i].waiters; /* less than one wait is a rounding error */
    }
}

double holder_join_waiters(const HolderJoin *join, const Profile *profile, uint32_t thread, uint64_t time) {
    const WaiterEdge *edges = BUFFER_ITEMS(&join->edges, WaiterEdge);
    WaiterEdge sought = {table_get(&join->holder_of_thread, identity_of(profile, thread)), time, 0};
    size_t low = 0, high = sought.holder ? BUFFER_COUNT(&join->edges, WaiterEdge) : 0;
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

void holder_join_charge(HolderJoin *join, const Profile *profile, Bucket bucket, uint64_t time,
                        double waiting) {
    uint64_t number = table_get(&join->holder_of_thread, identity_of(profile, bucket.thread));
    holder_at(join, number)->charged += waiting;
    bucket.thread = holder_at(join, number)->thread;
    buffer_append(&join->charges, &(HolderCharge){bucket, number, time, waiting}, sizeof(HolderCharge));
}

void holder_join_add_holder_sample(HolderJoin *join, Bucket bucket, uint64_t time, uint64_t weight) {
    buffer_append(&join->samples, &(HolderCharge){bucket, .time = time, (double)weight}, sizeof(HolderCharge));
}

size_t holder_join_count_charges(const HolderJoin *join) {
    return BUFFER_COUNT(&join->charges, HolderCharge);
}

static void add(Profile *profile, Bucket bucket, uint64_t time, uint64_t count, double waiting) {
    Series *series = profile_add_series(profile, (SeriesKey){KIND_HOLDERS, 0});
    if (!series) {
        return;
    }
    series->events++;
    if (bucket.stack && waiting >= 1) {
        profile_add_sample(profile, series, bucket, time, (Weight){count, (uint64_t)MIN(waiting, 0x1p62)});
    }
}

static void add_unexplained(Profile *profile, const HolderTotals *holder, KindId of_samples) {
    const char *note = !holder->thread          ? "[holder_unknown]"
                       : of_samples == KIND_CPU ? "[holder_off_cpu]"
                                                : "[holder_not_sampled]";
    Buffer sites = {0};
    buffer_append(&sites, &(uint32_t){profile_add_label(profile, text_of(note))}, sizeof(uint32_t));
    add(profile, (Bucket){profile_add_stack(profile, &sites), holder->thread, 0}, holder->time, 1,
        holder->waiting - holder->charged);
    buffer_free(&sites);
}

/* The holders' own samples share the chunk's waiting by their weights. If the chunk has no waiting, because the
 * waits are written in a later one, they are dropped. */
static void add_samples(HolderJoin *join, Profile *profile) {
    const HolderCharge *samples = BUFFER_ITEMS(&join->samples, HolderCharge);
    uint64_t unknown = table_get(&join->holder_of_thread, identity_of(profile, 0));
    double sampled = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&join->samples, HolderCharge); i++) {
        sampled += samples[i].waiting;
    }
    for (size_t i = 0; unknown && sampled > 0 && i < BUFFER_COUNT(&join->samples, HolderCharge); i++) {
        HolderTotals *holder = holder_at(join, unknown);
        holder->charged = holder->waiting;
        add(profile, samples[i].bucket, samples[i].time, 1, samples[i].waiting * holder->waiting / sampled);
    }
    buffer_free(&join->samples);
}

void holder_join_finish(HolderJoin *join, Profile *profile, KindId of_samples) {
    profile->failed |= join->edges.failed || join->charges.failed || join->samples.failed;
    add_samples(join, profile);
    for (size_t i = 0; i < BUFFER_COUNT(&join->charges, HolderCharge) && !profile->failed; i++) {
        const HolderCharge *charge = BUFFER_ITEMS(&join->charges, HolderCharge) + i;
        const HolderTotals *holder = holder_at(join, charge->holder);
        double scale = holder->waiting / holder->charged;
        add(profile, charge->bucket, charge->time, 1,
            charge->waiting * (of_samples == KIND_CPU ? MIN(scale, 1) : scale));
    }
    for (size_t number = 1; number <= BUFFER_COUNT(&join->holders, HolderTotals) && !profile->failed;
         number++) {
        const HolderTotals *holder = holder_at(join, number);
        if (of_samples == KIND_CPU ? holder->charged < holder->waiting : holder->charged == 0) {
            add_unexplained(profile, holder, of_samples);
        }
    }
    buffer_free(&join->edges);
    buffer_free(&join->holders);
    buffer_free(&join->charges);
    table_free(&join->holder_of_thread);
}
