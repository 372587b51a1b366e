/* What a series has to say beyond its stacks: the application's methods, idle threads, leaks and lock holders.
 */
#include "analysis/notes.h"

#include "base/unicode.h"
#include "report/report.h"

enum { MOST_LINES = 8, MOST_METHODS_OF_A_HOLDER = 3 };

static uint64_t idle_weight(const Series *series) {
    return series->idle[IDLE_POOL] + series->idle[IDLE_JVM];
}

static uint64_t weight_before_hiding(const Series *series) {
    return series->idle[IDLE_NOT] + idle_weight(series);
}

static const char *hiding_hint(const Profile *profile, bool is_hidden_unasked) {
    return is_hidden_unasked             ? ", and are hidden; --hide-idle=false shows them"
           : profile->options->hide_idle ? ", and are hidden"
                                         : "; --hide-idle hides them";
}

static void write_thread_states(const Profile *profile, const Series *series, bool hides_idle, Buffer *out) {
    uint64_t all = weight_before_hiding(series);
    buffer_printf(
        out, "\nOf all the threads' time, %s was running. Idle pool threads had %s and the JVM's own %s%s.\n",
        quantity_share(series->running, all).text, quantity_share(series->idle[IDLE_POOL], all).text,
        quantity_share(series->idle[IDLE_JVM], all).text, hiding_hint(profile, hides_idle));
}

static void write_thread_states_json(const Profile *profile, const Series *series, JsonWriter *json) {
    json_begin_object(json, "idle");
    json_bool(json, "hidden", profile->options->hide_idle);
    json_uint(json, "samples", weight_before_hiding(series));
    json_uint(json, "running_samples", series->running);
    json_uint(json, "pool_samples", series->idle[IDLE_POOL]);
    json_uint(json, "jvm_samples", series->idle[IDLE_JVM]);
    json_end_object(json);
}

static void write_leaks(const Profile *profile, const Series *series, const Leaks *leaks, Buffer *out) {
    size_t count = BUFFER_COUNT(&leaks->sites, GrowingSite);
    bool is_native = series->key.kind == KIND_NATIVE_LEAK;
    if (!count && leaks->snapshots < LEAK_PERIODS) {
        buffer_printf(out, "\nThere were too few %s to tell whether any site keeps growing.\n",
                      series->key.rank == 0 && !is_native ? "collections" : "censuses");
    } else if (!count && !leaks->has_enough_objects) {
        buffer_printf(
            out,
            "\nToo few samples to tell whether any site keeps growing. Record for longer, or lower '%s'.\n",
            is_native ? "nativemem" : "alloc");
    } else if (!count) {
        buffer_printf(out, "\nNo site keeps growing by more than chance.\n");
    }
    if (!count) {
        return;
    }
    buffer_printf(out, "\n%10s %10s %10s  Sites that keep growing\n", "Per minute", "Now", "Oldest");
    for (size_t i = 0; i < count && i < MOST_LINES; i++) {
        const GrowingSite *growth = BUFFER_ITEMS(&leaks->sites, GrowingSite) + i;
        buffer_printf(out, "%10s %10s %10s  ",
                      quantity_rounded(QUANTITY_SIZE, growing_site_bytes_a_minute(growth)).text,
                      quantity_rounded(QUANTITY_SIZE, growth->bytes).text,
                      quantity_rounded(QUANTITY_DURATION, growth->oldest).text);
        allocation_site_write(profile, growth->site, out);
        buffer_printf(out, "\n");
    }
}

static void write_leaks_json(const Profile *profile, const Leaks *leaks, JsonWriter *json) {
    json_uint(json, "heap_bytes", leaks->heap_used);
    json_bool(json, "enough_samples", leaks->has_enough_objects);
    json_uint(json, "censuses", leaks->snapshots);
    json_begin_array(json, "growing");
    for (size_t i = 0; i < BUFFER_COUNT(&leaks->sites, GrowingSite); i++) {
        const GrowingSite *growth = BUFFER_ITEMS(&leaks->sites, GrowingSite) + i;
        json_newline(json, 2);
        json_begin_object(json, NULL);
        allocation_site_write_json(profile, growth->site, json);
        json_uint(json, "bytes", growth->bytes);
        json_uint(json, "bytes_a_minute", growing_site_bytes_a_minute(growth));
        json_uint(json, "oldest_ns", growth->oldest);
        json_begin_array(json, "course");
        for (size_t point = 0; point < LEAK_CHART_POINTS; point++) {
            json_uint(json, NULL, growth->chart[point]);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_holders(const Profile *profile, const LockHolders *holders, Buffer *out) {
    Buffer name = {0};
    buffer_printf(out, "\n%16s  Who held the lock, and where it was meanwhile (--holders has the stacks)\n",
                  "Waiting");
    for (size_t i = 0; i < BUFFER_COUNT(&holders->summaries, WaitSummary) && i < MOST_LINES; i++) {
        const WaitSummary *holder = BUFFER_ITEMS(&holders->summaries, WaitSummary) + i;
        buffer_printf(out, "%6s %9s  ", quantity_share(holder->total, holders->total).text,
                      quantity_rounded(QUANTITY_DURATION, holder->total).text);
        unicode_append_printable(out, profile_describe_thread(profile, holder->thread, &name));
        buffer_printf(out, "\n");
        for (size_t k = 0; holder->thread && k < holder->method_count && k < MOST_METHODS_OF_A_HOLDER; k++) {
            buffer_printf(out, "%18s%6s  ", "", quantity_share(holder->methods[k].total, holder->total).text);
            blame_write(profile, (Blame){holder->methods[k].method, holder->methods[k].callee}, out);
            buffer_printf(out, "\n");
        }
    }
    buffer_free(&name);
}

static void write_holders_json(const Profile *profile, const LockHolders *holders, JsonWriter *json) {
    json_begin_array(json, "holders");
    for (size_t i = 0; i < BUFFER_COUNT(&holders->summaries, WaitSummary); i++) {
        const WaitSummary *holder = BUFFER_ITEMS(&holders->summaries, WaitSummary) + i;
        ProfileThread thread = profile_thread(profile, holder->thread);
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "name", profile_string(profile, thread.name));
        json_uint(json, "tid", thread.os_id);
        json_uint(json, "total", holder->total);
        json_begin_array(json, "methods");
        for (size_t k = 0; k < holder->method_count; k++) {
            json_begin_object(json, NULL);
            json_text(json, "name", profile_string(profile, holder->methods[k].method));
            json_text(json, "callee", profile_string(profile, holder->methods[k].callee));
            json_uint(json, "total", holder->methods[k].total);
            json_end_object(json);
        }
        json_end_array(json);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_app_methods(const Profile *profile, const Series *series, Buffer *out) {
    Buffer totals = {0};
    app_methods_find(profile, series, false, &totals);
    buffer_printf(out, "\n%16s  The innermost method of your own, or else of a library\n", "");
    for (size_t i = 0; i < BUFFER_COUNT(&totals, MethodTotal) && i < MOST_LINES; i++) {
        const MethodTotal *line = BUFFER_ITEMS(&totals, MethodTotal) + i;
        buffer_printf(out, "%6s %9s  ", quantity_share(line->total, series->sum.total).text,
                      report_amount(series, (Weight){.total = line->total}).text);
        blame_write(profile, (Blame){line->method, line->callee}, out);
        buffer_printf(out, "\n");
    }
    out->failed |= totals.failed;
    buffer_free(&totals);
}

void notes_write(const View *view, bool hides_idle, Buffer *out) {
    const Profile *profile = view->profile;
    const Series *series = view->series;
    Notes notes = notes_find(profile, series);
    if (series->kind->lists_app_methods && series_goes_by_total(series) && !view->blames_methods) {
        write_app_methods(profile, series, out);
    }
    if (series->kind->has_thread_states) {
        write_thread_states(profile, series, hides_idle, out);
    }
    if (notes.has_call_lengths) {
        slow_write_lengths(profile, profile->options->rows, out);
    }
    if (notes.has_leaks) {
        write_leaks(profile, series, &notes.leaks, out);
    }
    retainers_write(profile, series, &notes.retainers, out);
    if (notes.holders.total) {
        write_holders(profile, &notes.holders, out);
    }
    if (series->kind->has_idle_waits && idle_weight(series) > weight_before_hiding(series) / 100) {
        buffer_printf(out, "\nIdle threads had %s of the waiting%s.\n",
                      quantity_share(idle_weight(series), weight_before_hiding(series)).text,
                      hiding_hint(profile, false));
    }
    deadlocks_write(profile, &notes.deadlocks, out);
    if (series->kind->lists_app_methods || notes.holders.total || view->blames_methods) {
        buffer_printf(out, "%s", *profile->options->mine ? "" : "\n");
        own_code_write(profile, out);
    }
    out->failed |= !notes_free(&notes);
}

void notes_write_json(const Profile *profile, const Series *series, JsonWriter *json) {
    Notes notes = notes_find(profile, series);
    if (series->kind->has_thread_states) {
        write_thread_states_json(profile, series, json);
    }
    if (notes.has_call_lengths) {
        slow_write_json(profile, profile->options->rows, false, "calls", json);
    }
    if (notes.has_leaks) {
        write_leaks_json(profile, &notes.leaks, json);
    }
    retainers_write_json(profile, &notes.retainers, json);
    if (notes.holders.total) {
        write_holders_json(profile, &notes.holders, json);
    }
    if (series->kind->has_idle_waits) {
        json_uint(json, "idle_ns", idle_weight(series));
    }
    deadlocks_write_json(profile, &notes.deadlocks, json);
    json->out->failed |= !notes_free(&notes);
}
