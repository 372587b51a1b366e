/* The report: the viewer's files and a profile, in one page. viewer/data.js describes the data. */
#include <inttypes.h>

#include "base/path_order.h"
#include "base/unicode.h"
#include "profile/idleness.h"
#include "report/report.h"

/* The build joins the viewer into a page with a gap for the data. */
__asm__(".pushsection .rodata\nviewer_page: .incbin \"" VIEWER_PAGE "\"\n.byte 0\n.popsection");
extern const char viewer_page[] __attribute__((visibility("hidden")));

enum { MOST_REQUEST_NAMES = 50 };

/* Five bits in a character, low bits first; the upper half of the alphabet says that more follow. */
static void pack(Sink *out, uint64_t number) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    for (; number >= 32; number >>= 5) {
        buffer_append_byte(&out->text, (uint8_t)alphabet[32 + number % 32]);
    }
    buffer_append_byte(&out->text, (uint8_t)alphabet[number]);
}

/* Sorted, so that each stack is mostly the one before it. */
static void write_stacks(const Profile *profile, Sink *out) {
    Buffer order = {0};
    path_order_sort(&(PathOrder){&profile->stacks, .begins_at_end = true}, &order);
    buffer_printf(&out->text, ",\n\"stackCount\": %u, \"frameCount\": %zu, \"stacks\": \"",
                  interner_count(&profile->stacks), BUFFER_COUNT(&profile->stacks.values, uint32_t));
    for (size_t i = 0; i < BUFFER_COUNT(&order, SortedPath); i++) {
        uint32_t number = BUFFER_ITEMS(&order, SortedPath)[i].number,
                 shared = BUFFER_ITEMS(&order, SortedPath)[i].shared;
        Numbers stack = numbers_in(&profile->stacks, number);
        pack(out, number - 1);
        pack(out, idleness_known(profile, number));
        pack(out, shared);
        pack(out, stack.count - shared);
        for (size_t left = stack.count - shared; left-- > 0;) {
            pack(out, stack.items[left] - 1);
        }
        sink_spill(out);
    }
    buffer_printf(&out->text, "\"");
    out->text.failed |= order.failed;
    buffer_free(&order);
}

/* The profile has many strings that the page does not show, such as each request's labels. */
typedef struct {
    const Profile *profile;
    Interner shown;
    Sink *out;
} PageStrings;

static void pack_string(PageStrings *strings, uint32_t number) {
    uint32_t shown = interner_add_text(&strings->shown, profile_string(strings->profile, number));
    strings->out->text.failed |= !shown;
    pack(strings->out, shown - 1);
}

static void write_threads(PageStrings *strings) {
    const Profile *profile = strings->profile;
    Buffer memory = {0};
    bool *has_buckets = buffer_extend(&memory, interner_count(&profile->threads) + 1);
    FOR_EACH_SERIES(series, profile) {
        for (uint32_t number = 1; has_buckets && number <= interner_count(&series->buckets); number++) {
            has_buckets[INTERNED(&series->buckets, Bucket, number)->thread] = true;
        }
    }
    for (uint32_t number = 1; has_buckets && number <= interner_count(&profile->threads); number++) {
        pack_string(strings,
                    has_buckets[number] ? INTERNED(&profile->threads, ProfileThread, number)->name : 0);
    }
    strings->out->text.failed |= memory.failed;
    buffer_free(&memory);
}

static void write_tables(const Profile *profile, Sink *out) {
    PageStrings strings = {profile, .out = out};
    buffer_printf(&out->text, ",\n\"threads\": \"");
    write_threads(&strings);
    buffer_printf(&out->text, "\",\n\"sites\": \"");
    for (uint32_t number = 1; number <= interner_count(&profile->sites); number++) {
        const Site *site = profile_site(profile, number);
        pack_string(&strings, site->name);
        pack(out, site->line);
        pack(out, site->type);
        pack(out, site->doubt);
    }
    buffer_printf(&out->text, "\",\n\"strings\": ");
    unicode_append_json_list(&out->text, &strings.shown);
    interner_free(&strings.shown);
    write_stacks(profile, out);
}

static void write_series(const Profile *profile, const Series *series, Sink *out) {
    const Kind *kind = series->kind;
    uint64_t each = series_goes_by_total(series) ? series_common_weight(series) : 1;
    buffer_printf(
        &out->text,
        "\n{\"kind\": \"%s\", \"title\": \"%s\", \"noun\": \"%s\", \"source\": \"%s\", \"unit\": \"%s\", "
        "\"total\": %" PRIu64 ", \"each\": %" PRIu64 ", \"cellCount\": %u, \"cells\": \"",
        kind->name, series_title(series), kind->noun, series->rule->source, series_unit(series),
        series->sum.total, each, interner_count(&series->buckets));
    for (uint32_t number = 1; number <= interner_count(&series->buckets); number++) {
        const Bucket *bucket = INTERNED(&series->buckets, Bucket, number);
        pack(out, bucket->stack - 1);
        pack(out, bucket->thread);
        pack(out, bucket->slot > profile->first_slot ? bucket->slot - profile->first_slot : 0);
        pack(out, series_weight(series, number).count);
        if (!each) {
            pack(out, series_weight(series, number).total);
        }
        sink_spill(out);
    }
    buffer_printf(&out->text, "\"");
    findings_write(profile, series, true, &out->text);
    buffer_printf(&out->text, "}");
}

/* Says which members of the profile are lines of the ledger, and what to call them. */
static void write_ledger_kinds(const KindLedgers *ledgers, Buffer *out) {
    JsonWriter json = {out, .needs_comma = true};
    json_begin_object(&json, "ledgerKinds");
    FOR_EACH_KIND(id) {
        const Kind *kind = &kind_table[id];
        if (ledgers->of[id].is_enabled) {
            json_string(&json, kind->name, kind->ledger.adjective ? kind->ledger.adjective : kind->name);
        }
    }
    json_end_object(&json);
}

static void write_summary(const Profile *profile, Buffer *out) {
    const Summary *summary = &profile->summary;
    bool timed = profile->first_slot <= profile->last_slot;
    uint64_t start = profile_time_range(profile).start;
    buffer_printf(out,
                  "{\"start\": %" PRIu64 ", \"duration\": %" PRIu64 ", \"slotCount\": %" PRIu64
                  ", \"slotLength\": %" PRIu64 ", \"firstSlot\": %" PRId64 ",\n\"writers\": ",
                  start / MILLISECOND, profile_duration(profile),
                  timed ? profile->last_slot - profile->first_slot + 1 : 0, UINT64_C(1) << profile->slot_shift,
                  timed ? (int64_t)((profile->first_slot << profile->slot_shift) - start) : 0);
    unicode_append_json_list(out, &summary->writers);
    buffer_printf(out, ", \"jvms\": ");
    unicode_append_json_list(out, &summary->jvms);
    buffer_printf(out, ", \"warnings\": ");
    unicode_append_json_list(out, &profile->warnings);
    if (summary->interval) {
        buffer_printf(out, ", \"ledger\": ");
        cpu_ledger_write_json(&summary->cpu_ledger, NULL, &(JsonWriter){.out = out});
    }
    kind_ledgers_write_json(&summary->kind_ledgers, &(JsonWriter){.out = out, .needs_comma = true});
    write_ledger_kinds(&summary->kind_ledgers, out);
    buffer_printf(out, ",\n\"requests\": ");
    slow_write_json(profile, MOST_REQUEST_NAMES, true, out);
    marks_write_json(profile_series(profile, series_key_of("jdk.ExecutionSample")), out);
}

/* For each pause, its start from the profile's and its length, in microseconds. */
static void write_pauses(const Profile *profile, Sink *out) {
    const Buffer *pauses = &profile->summary.pauses;
    uint64_t start = profile_time_range(profile).start;
    buffer_printf(&out->text, ",\n\"pauses\": \"");
    for (size_t i = 0; i < BUFFER_COUNT(pauses, TimeRange); i++) {
        TimeRange pause = BUFFER_ITEMS(pauses, TimeRange)[i];
        pack(out, pause.start > start ? (pause.start - start) / MICROSECOND : 0);
        pack(out, (pause.end - pause.start) / MICROSECOND);
        sink_spill(out);
    }
    buffer_printf(&out->text, "\"");
}

static void write_profile(const Profile *profile, const Series *first, bool with_other_kinds, Sink *out) {
    write_summary(profile, &out->text);
    write_pauses(profile, out);
    write_tables(profile, out);
    buffer_printf(&out->text, ",\n\"series\": [");
    write_series(profile, first, out);
    FOR_EACH_KIND(kind) {
        const Series *series = with_other_kinds ? profile_best_of(profile, kind) : NULL;
        if (series && series->kind != first->kind && series->sum.count) {
            buffer_printf(&out->text, ",");
            write_series(profile, series, out);
        }
    }
    buffer_printf(&out->text, "]}");
}

static const char *data_placeholder(void) {
    return strstr(viewer_page, "{}</script>");
}

/* By basis, and null for those that are no doubt. */
static void write_doubts(Buffer *out) {
    buffer_printf(out, ",\n\"doubts\": [null");
    for (const BasisFacts *facts = basis_facts + 1; facts < basis_facts + BASIS_COUNT; facts++) {
        if (facts->advice) {
            buffer_printf(
                out,
                ", {\"name\": \"%s\", \"mark\": \"%s\", \"cause\": \"%s\", \"advice\": \"" BASIS_CAVEAT
                " %s\"}",
                facts->name, mark_names[facts->mark], facts->cause, facts->advice);
        } else {
            buffer_printf(out, ", null");
        }
    }
    buffer_printf(out, "]");
}

static void begin_page(const Options *options, Sink *out) {
    buffer_append(&out->text, viewer_page, (size_t)(data_placeholder() - viewer_page) + 1);
    buffer_printf(&out->text, "\"title\": ");
    unicode_append_json(&out->text, text_of(options->title));
    write_doubts(&out->text);
    buffer_printf(
        &out->text,
        ", \"inverted\": %s, \"byThread\": %s, \"byLine\": %s, \"hideIdle\": %s, \"leastWidth\": %" PRIu64
        "e-8,\n\"profiles\": [",
        options->reverse ? "true" : "false", options->by_thread ? "true" : "false",
        options->by_line ? "true" : "false", options->hide_idle ? "true" : "false", options->least_width);
}

void html_write(const Profile *profile, const Series *series, Sink *out) {
    begin_page(profile->options, out);
    write_profile(profile, series, true, out);
    buffer_printf(&out->text, "]%s", data_placeholder() + 1);
}

void html_write_difference(const Difference *difference, Sink *out) {
    begin_page(difference->views[AFTER]->profile->options, out);
    for (int side = BEFORE; side <= AFTER; side++) {
        write_profile(difference->views[side]->profile, difference->views[side]->series, false, out);
        buffer_printf(&out->text, side == BEFORE ? ",\n" : "],\n\"difference\": ");
    }
    changes_write_json(difference, difference->significant + 1, &out->text);
    buffer_printf(&out->text, "%s", data_placeholder() + 1);
}
