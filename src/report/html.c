/* The HTML report: the viewer's files and a profile's data, in one page. viewer/data.js describes the data. */
#include "base/parallel.h"
#include "explain/explain.h"
#include "report/html_page.h"
#include "report/page_extras.h"

/* The build joins the viewer's files into one page, with `{}` where the data goes. */
__asm__(".pushsection .rodata\nviewer_page: .incbin \"" VIEWER_PAGE "\"\n.byte 0\n.popsection");
extern const char viewer_page[] __attribute__((visibility("hidden")));

Detail html_detail(void) {
    Detail detail = explain_detail();
    detail.log = true;
    return detail;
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
    TimeRange range = profile_time_range(profile);
    json_uint(json, "start", range.start / MILLISECOND);
    json_uint(json, "duration", profile_duration(profile));
    json_uint(json, "end", (range.end - range.start) / MILLISECOND + 1);
    json_newline(json, 0);
    json_string_array(json, "writers", &summary->writers);
    json_string_array(json, "jvms", &summary->jvms);
    json_string_array(json, "mainClasses", &summary->main_classes);
    json_string_array(json, "warnings", &profile->warnings);
    if (summary->interval) {
        cpu_ledger_write_json(&summary->cpu_ledger, "ledger", json);
    }
    kind_ledgers_write_json(&summary->kind_ledgers, json);
    write_ledger_kinds(&summary->kind_ledgers, json);
    memory_ledger_write_json(profile, json);
    json_newline(json, 0);
    marks_write_json(profile_series(profile, series_key_of("jdk.ExecutionSample")), json);
}

/* Members for the profile's object, which are worked out while the samples are written. */
typedef struct {
    const Profile *profile;
    Buffer json;
} Findings;

static void write_findings(void *state, size_t item) {
    (void)item;
    Findings *findings = state;
    explanation_write_json(findings->profile, &(JsonWriter){&findings->json, .needs_comma = true});
}

/* One side of a difference has only the series that is compared. */
static void write_profile(const Profile *profile, const Series *first, bool is_alone, JsonWriter *json,
                          Sink *out) {
    Findings findings = {.profile = profile};
    Work explaining = {write_findings, &findings, .count = is_alone};
    parallel_start(&explaining);
    Page page = page_begin(profile, json, out);
    json_begin_object(json, NULL);
    write_summary(profile, json);
    page_write_charts(&page);
    page_write_requests(&page);
    page_write_series(&page, first, is_alone);
    page_write_tables(&page);
    parallel_finish(&explaining);
    buffer_append_text(json->out, buffer_text(&findings.json));
    json->out->failed |= findings.json.failed;
    buffer_free(&findings.json);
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
    if (options->kind || *options->source) {
        json_bool(&json, "askedForKind", true);
    }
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
    page_extras_write(profile, &json);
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
