/* The HTML report: the viewer's files and a profile's data, in one page. viewer/data.js describes the data. */
#include "analysis/choice.h"
#include "base/path_order.h"
#include "profile/idleness.h"
#include "profile/ownership.h"
#include "report/report.h"

/* The build joins the viewer's files into one page, with `{}` where the data goes. */
__asm__(".pushsection .rodata\nviewer_page: .incbin \"" VIEWER_PAGE "\"\n.byte 0\n.popsection");
extern const char viewer_page[] __attribute__((visibility("hidden")));

enum { MOST_REQUEST_NAMES = 50 };

static const EventQuery gc_pauses = {"jdk.GCPhasePause", .most_rows = 4000000};

Detail html_detail(void) {
    return (Detail){.threads = true,
                    .lines = true,
                    .times = true,
                    .all_kinds = true,
                    .idle = true,
                    .leaks = true,
                    .requests = REQUESTS_EXPLAINED_IF_ANY,
                    .queries = &gc_pauses,
                    .query_count = 1};
}

/* Five bits in a character, low bits first; the upper half of the alphabet says that more follow. */
static void pack(Sink *out, uint64_t number) {
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    for (; number >= 32; number >>= 5) {
        buffer_append_byte(&out->text, (uint8_t)alphabet[32 + number % 32]);
    }
    buffer_append_byte(&out->text, (uint8_t)alphabet[number]);
}

/* Sorted, so that each stack shares most of its frames with the one before it. */
static void write_stacks(const Profile *profile, JsonWriter *json, Sink *out) {
    Buffer order = {0};
    path_order_sort(&(PathOrder){&profile->stacks, .begins_at_end = true}, &order);
    json_newline(json, 0);
    json_uint(json, "stackCount", interner_count(&profile->stacks));
    json_uint(json, "frameCount", BUFFER_COUNT(&profile->stacks.values, uint32_t));
    json_begin_raw_string(json, "stacks");
    for (size_t i = 0; i < BUFFER_COUNT(&order, SortedPath); i++) {
        uint32_t number = BUFFER_ITEMS(&order, SortedPath)[i].number,
                 shared = BUFFER_ITEMS(&order, SortedPath)[i].shared;
        Numbers stack = numbers_in(&profile->stacks, number);
        pack(out, number - 1);
        pack(out, (idleness_known(profile, number) != IDLE_NOT) | stack_is_jvms_own(profile, stack) << 1);
        pack(out, shared);
        pack(out, stack.count - shared);
        for (size_t left = stack.count - shared; left-- > 0;) {
            pack(out, stack.items[left] - 1);
        }
        sink_spill(out);
    }
    json_end_raw_string(json);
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

/* As Model.siteOwner has it. */
static unsigned owner_of(const Profile *profile, const Site *site) {
    enum { OWN, LIBRARY, JDK, NATIVE, LABEL };
    static const char *const jdk[] = {"java.", "javax.", "jdk.", "sun.", "jplumb."};
    if (!site_is_java(site)) {
        return site->type == FRAME_TYPE_LABEL ? LABEL : NATIVE;
    }
    bool is_jdk = false;
    for (size_t i = 0; i < COUNT_OF(jdk); i++) {
        is_jdk |= site_begins_with(profile, site, jdk[i]);
    }
    return site_is_own_code(profile, site) ? OWN : is_jdk ? JDK : LIBRARY;
}

static void write_tables(const Profile *profile, JsonWriter *json, Sink *out) {
    PageStrings strings = {profile, .out = out};
    json_newline(json, 0);
    json_begin_raw_string(json, "threads");
    write_threads(&strings);
    json_end_raw_string(json);
    json_newline(json, 0);
    json_begin_raw_string(json, "sites");
    for (uint32_t number = 1; number <= interner_count(&profile->sites); number++) {
        const Site *site = profile_site(profile, number);
        pack_string(&strings, site->name);
        pack(out, site->line);
        pack(out, site->type);
        pack(out, site->doubt);
        pack(out, owner_of(profile, site));
    }
    json_end_raw_string(json);
    json_newline(json, 0);
    json_string_array(json, "strings", &strings.shown);
    interner_free(&strings.shown);
    write_stacks(profile, json, out);
}

static void write_series(const Profile *profile, const Series *series, JsonWriter *json, Sink *out) {
    uint64_t each = series_goes_by_total(series) ? series_common_weight(series) : 1;
    json_newline(json, 0);
    json_begin_object(json, NULL);
    json_string(json, "kind", series->kind->name);
    json_string(json, "title", series_title(series));
    json_string(json, "noun", series->kind->noun);
    json_string(json, "source", series->rule->source);
    json_string(json, "unit", series_unit(series));
    json_uint(json, "total", series->sum.total);
    json_uint(json, "each", each);
    json_uint(json, "bucketCount", interner_count(&series->buckets));
    json_begin_raw_string(json, "buckets");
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
    json_end_raw_string(json);
    findings_write_json(profile, series, json);
    json_end_object(json);
}

/* Says which members of the profile are lines of the ledger, and what to call them. */
static void write_ledger_kinds(const KindLedgers *ledgers, JsonWriter *json) {
    json_begin_object(json, "ledgerKinds");
    FOR_EACH_KIND(id) {
        const Kind *kind = &kind_table[id];
        if (ledgers->of[id].is_enabled) {
            json_string(json, kind->name, kind->ledger.adjective ? kind->ledger.adjective : kind->name);
        }
    }
    json_end_object(json);
}

static void write_summary(const Profile *profile, JsonWriter *json) {
    const Summary *summary = &profile->summary;
    bool timed = profile->first_slot <= profile->last_slot;
    uint64_t start = profile_time_range(profile).start;
    json_uint(json, "start", start / MILLISECOND);
    json_uint(json, "duration", profile_duration(profile));
    json_uint(json, "slotCount", timed ? profile->last_slot - profile->first_slot + 1 : 0);
    json_uint(json, "slotLength", UINT64_C(1) << profile->slot_shift);
    json_int(json, "firstSlot", timed ? (int64_t)((profile->first_slot << profile->slot_shift) - start) : 0);
    json_newline(json, 0);
    json_string_array(json, "writers", &summary->writers);
    json_string_array(json, "jvms", &summary->jvms);
    json_string_array(json, "warnings", &profile->warnings);
    if (summary->interval) {
        cpu_ledger_write_json(&summary->cpu_ledger, "ledger", json);
    }
    kind_ledgers_write_json(&summary->kind_ledgers, json);
    write_ledger_kinds(&summary->kind_ledgers, json);
    memory_ledger_write_json(profile, json);
    json_newline(json, 0);
    if (profile->detail.requests >= REQUESTS_EXPLAINED_IF_ANY) {
        slow_write_json(profile, MOST_REQUEST_NAMES, true, "requests", json);
    } else {
        json_string_array(json, "requests", &(Interner){0});
    }
    marks_write_json(profile_series(profile, series_key_of("jdk.ExecutionSample")), json);
}

/* For each GC pause, its start from the profile's start and its length, in microseconds. */
static void write_pauses(const Profile *profile, JsonWriter *json, Sink *out) {
    const EventTable *pauses = profile_event_table(profile, text_of(gc_pauses.type));
    uint64_t start = profile_time_range(profile).start;
    json_newline(json, 0);
    json_begin_raw_string(json, "pauses");
    for (size_t i = 0; pauses && i < event_table_count(pauses); i++) {
        TimeRange pause = event_table_row(pauses, i).time;
        if (pause.end > pause.start) {
            pack(out, pause.start > start ? (pause.start - start) / MICROSECOND : 0);
            pack(out, (pause.end - pause.start) / MICROSECOND);
            sink_spill(out);
        }
    }
    json_end_raw_string(json);
}

static void write_profile(const Profile *profile, const Series *first, bool with_other_kinds, JsonWriter *json,
                          Sink *out) {
    json_begin_object(json, NULL);
    write_summary(profile, json);
    write_pauses(profile, json, out);
    write_tables(profile, json, out);
    json_newline(json, 0);
    json_begin_array(json, "series");
    write_series(profile, first, json, out);
    FOR_EACH_KIND(kind) {
        const Series *series = with_other_kinds ? profile_best_of(profile, kind) : NULL;
        if (series && series->kind != first->kind && series->sum.count) {
            write_series(profile, series, json, out);
        }
    }
    json_end_array(json);
    json_end_object(json);
}

/* An entry for each Basis, which is null unless it is a doubtful one. */
static void write_doubts(JsonWriter *json) {
    Buffer advice = {0};
    json_newline(json, 0);
    json_begin_array(json, "doubts");
    for (const BasisFacts *facts = basis_facts; facts < basis_facts + BASIS_COUNT; facts++) {
        if (!facts->advice) {
            json_null(json, NULL);
            continue;
        }
        advice.size = 0;
        buffer_printf(&advice, BASIS_CAVEAT " %s", facts->advice);
        json_begin_object(json, NULL);
        json_string(json, "name", facts->name);
        json_string(json, "mark", mark_names[facts->mark]);
        json_string(json, "cause", facts->cause);
        json_text(json, "advice", buffer_text(&advice));
        json_end_object(json);
    }
    json_end_array(json);
    json->out->failed |= advice.failed;
    buffer_free(&advice);
}

static const char *data_placeholder(void) {
    return strstr(viewer_page, "{}</script>");
}

static JsonWriter begin_page(const Options *options, Sink *out) {
    JsonWriter json = {.out = &out->text};
    buffer_append(&out->text, viewer_page, (size_t)(data_placeholder() - viewer_page));
    json_begin_object(&json, NULL);
    json_string(&json, "title", options->title);
    write_doubts(&json);
    json_bool(&json, "inverted", options->reverse);
    json_bool(&json, "byThread", options->by_thread);
    json_bool(&json, "byLine", options->by_line);
    json_bool(&json, "hideIdle", options->hide_idle);
    json_scaled(&json, "leastWidth", options->least_width, 8);
    json_newline(&json, 0);
    return json;
}

static void end_page(JsonWriter *json) {
    json_end_object(json);
    buffer_append_text(json->out, text_of(data_placeholder() + strlen("{}")));
}

void html_write(const Profile *profile, const Series *series, Sink *out) {
    JsonWriter json = begin_page(profile->options, out);
    json_begin_array(&json, "profiles");
    write_profile(profile, series, true, &json, out);
    json_end_array(&json);
    end_page(&json);
}

void html_write_difference(const Difference *difference, Sink *out) {
    JsonWriter json = begin_page(difference->views[AFTER]->profile->options, out);
    json_begin_array(&json, "profiles");
    for (int side = BEFORE; side <= AFTER; side++) {
        write_profile(difference->views[side]->profile, difference->views[side]->series, false, &json, out);
    }
    json_end_array(&json);
    json_newline(&json, 0);
    changes_write_json_object(difference, difference->significant + 1, "difference", &json);
    end_page(&json);
}
