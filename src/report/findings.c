/* What some kinds have to say beyond their stacks: where the application is, idle threads, growing sites, the
 * holders of locks, and the lengths of calls. */
#include <inttypes.h>

#include "base/unicode.h"
#include "profile/heaps.h"
#include "report/report.h"

enum { MOST_LINES = 8, MOST_PLACES = 3 };

static uint64_t all_samples(const Series *series) {
    return series->idle[IDLE_NOT] + series->idle[IDLE_POOL] + series->idle[IDLE_JVM];
}

static void write_idleness(const Profile *profile, const Series *series, Buffer *out) {
    uint64_t all = all_samples(series);
    buffer_printf(
        out, "\nOf all the threads' time, %s was running. Idle pool threads had %s and the JVM's own %s%s.\n",
        quantity_share(series->running, all).text, quantity_share(series->idle[IDLE_POOL], all).text,
        quantity_share(series->idle[IDLE_JVM], all).text,
        profile->options->hide_idle ? ", and are hidden" : "; --hide-idle hides them");
}

static void write_idleness_json(const Profile *profile, const Series *series, Buffer *out) {
    buffer_printf(out,
                  ", \"idle\": {\"hidden\": %s, \"samples\": %" PRIu64 ", \"running_samples\": %" PRIu64
                  ", \"pool_samples\": %" PRIu64 ", \"jvm_samples\": %" PRIu64 "}",
                  profile->options->hide_idle ? "true" : "false", all_samples(series), series->running,
                  series->idle[IDLE_POOL], series->idle[IDLE_JVM]);
}

static void write_idle_waits(const Profile *profile, const Series *series, bool json, Buffer *out) {
    uint64_t idle = series->idle[IDLE_POOL] + series->idle[IDLE_JVM];
    if (json) {
        buffer_printf(out, ", \"idle_ns\": %" PRIu64, idle);
    } else if (idle > all_samples(series) / 100) {
        buffer_printf(out, "\nIdle threads had %s of the waiting%s.\n",
                      quantity_share(idle, all_samples(series)).text,
                      profile->options->hide_idle ? ", and are hidden" : "; --hide-idle hides them");
    }
}

static uint64_t gain_in_a_minute(const GrowingSite *growth) {
    double gain = (double)growth->gain * 60 * SECOND / (double)growth->period;
    return gain < 0x1p62 ? (uint64_t)gain : UINT64_C(1) << 62;
}

static bool has_enough_objects(const Profile *profile, const Series *series) {
    return heaps_latest(profile, series).objects >= OBJECTS_TO_JUDGE;
}

static void write_growths(const Profile *profile, const Series *series, Buffer *out) {
    size_t count = BUFFER_COUNT(&profile->growths, GrowingSite);
    if (!count) {
        buffer_printf(out, heaps_count_snapshots(profile) < GROWTH_PARTS
                               ? "\nThere were too few collections to tell whether any site keeps growing.\n"
                           : !has_enough_objects(profile, series)
                               ? "\nToo few samples to tell whether any site keeps growing. Record for longer, "
                                 "or lower 'alloc'.\n"
                               : "\nNo site keeps growing.\n");
        return;
    }
    buffer_printf(out, "\n%10s %10s %10s  Sites that keep growing\n", "A minute", "Now", "Oldest");
    for (size_t i = 0; i < count && i < MOST_LINES; i++) {
        const GrowingSite *growth = BUFFER_ITEMS(&profile->growths, GrowingSite) + i;
        buffer_printf(out, "%10s %10s %10s  ", quantity_rounded(QUANTITY_SIZE, gain_in_a_minute(growth)).text,
                      quantity_rounded(QUANTITY_SIZE, growth->bytes).text,
                      quantity_rounded(QUANTITY_DURATION, growth->oldest).text);
        unicode_append_printable(out, profile_string(profile, growth->class));
        buffer_printf(out, " from ");
        unicode_append_printable(out, profile_string(profile, growth->app_method));
        buffer_printf(out, "\n");
    }
}

static void write_growths_json(const Profile *profile, const Series *series, Buffer *out) {
    buffer_printf(out, ", \"heap_bytes\": %" PRIu64 ", \"enough_samples\": %s",
                  heaps_latest(profile, series).heap_used,
                  has_enough_objects(profile, series) ? "true" : "false");
    buffer_printf(out, ", \"censuses\": %zu, \"growing\": [", heaps_count_snapshots(profile));
    for (size_t i = 0; i < BUFFER_COUNT(&profile->growths, GrowingSite); i++) {
        const GrowingSite *growth = BUFFER_ITEMS(&profile->growths, GrowingSite) + i;
        buffer_printf(out, "%s\n  {\"class\": ", i ? "," : "");
        unicode_append_json(out, profile_string(profile, growth->class));
        buffer_printf(out, ", \"method\": ");
        unicode_append_json(out, profile_string(profile, growth->app_method));
        buffer_printf(out,
                      ", \"bytes\": %" PRIu64 ", \"bytes_a_minute\": %" PRIu64 ", \"oldest_ns\": %" PRIu64
                      ", \"course\": [",
                      growth->bytes, gain_in_a_minute(growth), growth->oldest);
        for (size_t point = 0; point < GROWTH_POINTS; point++) {
            buffer_printf(out, "%s%" PRIu64, point ? ", " : "", growth->course[point]);
        }
        buffer_printf(out, "]}");
    }
    buffer_printf(out, "]");
}

/* The weight in one method: of one holder, beside all of that holder's, or else of all threads. */
typedef struct {
    uint32_t thread, app_method;
    uint64_t total, thread_total;
} WaitSummary;

static int by_holder_and_weight(const void *left, const void *right, void *unused) {
    (void)unused;
    const WaitSummary *a = left, *b = right;
    const uint64_t keys[][2] = {{b->thread_total, a->thread_total},
                                {a->thread, b->thread},
                                {b->total, a->total},
                                {a->app_method, b->app_method}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] < keys[i][1] ? -1 : 1;
        }
    }
    return 0;
}

static void find_spells(const Profile *profile, const Series *series, Buffer *spells) {
    Table positions = {0}, totals = {0};
    for (uint32_t number = 1; number <= interner_count(&series->buckets) && !spells->failed; number++) {
        const Bucket *bucket = INTERNED(&series->buckets, Bucket, number);
        WaitSummary fresh = {series->kind->derived_from ? bucket->thread : 0,
                             profile_site(profile, profile_app_site(profile, bucket->stack))->name,
                             .total = series_weight(series, number).total};
        uint64_t key = (uint64_t)fresh.thread << 32 | fresh.app_method;
        size_t known = table_get(&positions, key);
        if (known && known <= BUFFER_COUNT(spells, WaitSummary)) {
            BUFFER_ITEMS(spells, WaitSummary)[known - 1].total += fresh.total;
        } else {
            buffer_append(spells, &fresh, sizeof fresh);
            spells->failed = spells->failed || !table_put(&positions, key, BUFFER_COUNT(spells, WaitSummary));
        }
        spells->failed |= !table_put(&totals, fresh.thread, table_get(&totals, fresh.thread) + fresh.total);
    }
    for (size_t i = 0; i < BUFFER_COUNT(spells, WaitSummary); i++) {
        BUFFER_ITEMS(spells, WaitSummary)
        [i].thread_total = table_get(&totals, BUFFER_ITEMS(spells, WaitSummary)[i].thread);
    }
    buffer_sort(spells, sizeof(WaitSummary), by_holder_and_weight, NULL);
    table_free(&positions);
    table_free(&totals);
}

static void write_holders(const Profile *profile, const WaitSummary *spells, size_t count, Buffer *out) {
    uint64_t whole = profile_series(profile, (SeriesKey){KIND_HOLDERS, 0})->sum.total;
    Buffer name = {0};
    buffer_printf(out, "\n%16s  Who held the lock, and where it was meanwhile (--holders has the stacks)\n",
                  "Waiting");
    for (size_t i = 0, holders = 0, places = 0; i < count; i++) {
        if (i == 0 || spells[i].thread != spells[i - 1].thread) {
            if (holders++ == MOST_LINES) {
                break;
            }
            places = 0;
            buffer_clear(&name);
            profile_describe_thread(profile, spells[i].thread, &name);
            buffer_printf(out, "%6s %9s  ", quantity_share(spells[i].thread_total, whole).text,
                          quantity_rounded(QUANTITY_DURATION, spells[i].thread_total).text);
            unicode_append_printable(out, buffer_text(&name));
            buffer_printf(out, "\n");
        }
        if (spells[i].thread && places++ < MOST_PLACES) {
            buffer_printf(out, "%18s%6s  ", "", quantity_share(spells[i].total, spells[i].thread_total).text);
            unicode_append_printable(out, profile_string(profile, spells[i].app_method));
            buffer_printf(out, "\n");
        }
    }
    buffer_free(&name);
}

static void write_holders_json(const Profile *profile, const WaitSummary *spells, size_t count, Buffer *out) {
    buffer_printf(out, ", \"holders\": [");
    for (size_t i = 0; i < count; i++) {
        uint32_t number = spells[i].thread;
        bool is_first = i == 0 || number != spells[i - 1].thread;
        if (is_first) {
            ProfileThread thread =
                number ? *INTERNED(&profile->threads, ProfileThread, number) : (ProfileThread){0};
            buffer_printf(out, "%s\n  {\"name\": ", i ? "]}," : "");
            unicode_append_json(out, profile_string(profile, thread.name));
            buffer_printf(out, ", \"tid\": %" PRIu64 ", \"total\": %" PRIu64 ", \"methods\": [", thread.os_id,
                          spells[i].thread_total);
        }
        buffer_printf(out, "%s{\"name\": ", is_first ? "" : ", ");
        unicode_append_json(out, profile_string(profile, spells[i].app_method));
        buffer_printf(out, ", \"total\": %" PRIu64 "}", spells[i].total);
    }
    buffer_printf(out, "%s]", count ? "]}" : "");
}

/* The innermost frames of these kinds are classes or waits, which say little about whose they are. */
static void write_places(const Profile *profile, const Series *series, Buffer *out) {
    Buffer spells = {0};
    find_spells(profile, series, &spells);
    buffer_printf(out, "\n%16s  The innermost method that is not the JDK's\n", "");
    for (size_t i = 0; i < BUFFER_COUNT(&spells, WaitSummary) && i < MOST_LINES; i++) {
        const WaitSummary *spell = BUFFER_ITEMS(&spells, WaitSummary) + i;
        buffer_printf(out, "%6s %9s  ", quantity_share(spell->total, spell->thread_total).text,
                      report_amount(series, (Weight){.total = spell->total}).text);
        unicode_append_printable(out, profile_string(profile, spell->app_method));
        buffer_printf(out, "\n");
    }
    out->failed |= spells.failed;
    buffer_free(&spells);
}

void findings_write(const Profile *profile, const Series *series, bool json, Buffer *out) {
    KindId kind = series->key.kind;
    const Series *holders = profile_series(profile, (SeriesKey){KIND_HOLDERS, 0});
    if (!json && series->kind->lists_app_methods && series_goes_by_total(series)) {
        write_places(profile, series, out);
    }
    if (series->kind->has_thread_states) {
        (json ? write_idleness_json : write_idleness)(profile, series, out);
    } else if (kind == KIND_TRACE && profile->detail.requests == REQUESTS_TIMED && json) {
        buffer_printf(out, ", \"calls\": ");
        slow_write_json(profile, profile->options->rows, false, out);
    } else if (kind == KIND_TRACE && profile->detail.requests == REQUESTS_TIMED) {
        slow_write_lengths(profile, profile->options->rows, out);
    } else if (kind == KIND_LIVE && profile->heaps.size) {
        (json ? write_growths_json : write_growths)(profile, series, out);
    } else if ((kind == KIND_LOCK || kind == KIND_HOLDERS) && holders->sum.total) {
        Buffer spells = {0};
        find_spells(profile, holders, &spells);
        (json ? write_holders_json : write_holders)(profile, BUFFER_ITEMS(&spells, WaitSummary),
                                                    BUFFER_COUNT(&spells, WaitSummary), out);
        out->failed |= spells.failed;
        buffer_free(&spells);
    }
    if (series->kind->has_idle_waits) {
        write_idle_waits(profile, series, json, out);
    }
    if (kind == KIND_LOCK || kind == KIND_HOLDERS) {
        (json ? deadlocks_write_json : deadlocks_write)(profile, out);
    }
}
