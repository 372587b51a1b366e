/* The findings, for a terminal or as JSON. */
#include "base/min_max.h"
#include "base/unicode.h"
#include "explain/explain.h"
#include "report/report.h"

enum { WIDTH = 110, INDENT = 9, MOST_FRAMES = 64, BRIEF_HINTS = 3 };

static const struct {
    const char *name, *label, *colour;
} severities[] = {[SEVERITY_PROBLEM] = {"problem", "PROBLEM", "\033[1;31m"},
                  [SEVERITY_HINT] = {"hint", "HINT", "\033[1;33m"},
                  [SEVERITY_FINE] = {"fine", "FINE", "\033[1;32m"}};
static const char *const trust_names[] = {[TRUST_HIGH] = "high", [TRUST_FAIR] = "fair", [TRUST_LOW] = "low"};

/* Goes on from `column`, breaks lines between words, and indents the later ones. */
static void write_wrapped(const char *text, size_t column, Buffer *out) {
    for (size_t at = column; *text;) {
        Text word = {text, strcspn(text, " ")};
        if (at > column && at + 1 + word.size > WIDTH) {
            buffer_printf(out, "\n%*s", (int)column, "");
            at = column;
        }
        buffer_printf(out, "%s", at > column ? " " : "");
        unicode_append_printable(out, word);
        at += (at > column) + word.size;
        text += word.size + (text[word.size] == ' ');
    }
    buffer_printf(out, "\n");
}

static void write_part(const char *heading, const char *text, Buffer *out) {
    if (*text) {
        buffer_printf(out, "%*s%-7s", INDENT, "", heading);
        write_wrapped(text, INDENT + 7, out);
    }
}

static void write_finding(const Finding *finding, ExplanationStyle style, Buffer *out) {
    buffer_printf(out, "\n%s%-*s%s", style.colour ? severities[finding->severity].colour : "", INDENT,
                  severities[finding->severity].label, style.colour ? "\033[0;1m" : "");
    write_wrapped(finding->title.text, INDENT, out);
    buffer_printf(out, "%s", style.colour ? "\033[0m" : "");
    write_part("Cost", finding->cost.text, out);
    write_part("Where", finding->method.text, out);
    for (size_t i = 0; !style.is_brief && i < finding->evidence_count; i++) {
        write_part(i ? "" : "Why", finding->evidence[i].text, out);
    }
    write_part("Try", finding->advice, out);
}

static void write_counts(const Profile *profile, const size_t counts[], bool names_program, Buffer *out) {
    const Interner *classes = &profile->summary.main_classes;
    if (names_program && interner_count(classes) == 1) {
        unicode_append_printable(out, interner_get(classes, 1));
        buffer_printf(out, ", ");
    }
    if (profile_duration(profile)) {
        buffer_printf(out, names_program ? "%s: " : "In %s: ",
                      quantity_rounded(QUANTITY_DURATION, profile_duration(profile)).text);
    }
    size_t problems = counts[SEVERITY_PROBLEM], hints = counts[SEVERITY_HINT];
    buffer_printf(out, problems ? "%zu problem" : "no problem", problems);
    buffer_printf(out, "%s", problems > 1 ? "s" : problems ? "" : " found");
    buffer_printf(out, hints ? ", %zu hint%s\n" : "\n", hints, hints > 1 ? "s" : "");
}

static void write_findings(const Profile *profile, const Explanation *explanation, ExplanationStyle style,
                           Buffer *out) {
    size_t counts[SEVERITY_FINE + 1] = {0}, shown = 0;
    BUFFER_FOR_EACH(const Finding, finding, &explanation->findings) {
        counts[finding->severity]++;
    }
    write_counts(profile, counts, !style.is_brief, out);
    size_t all = counts[SEVERITY_PROBLEM] + counts[SEVERITY_HINT];
    size_t most = style.is_brief ? counts[SEVERITY_PROBLEM] + BRIEF_HINTS : style.rows ? style.rows : all;
    for (; shown < MIN(all, most); shown++) {
        write_finding(BUFFER_ITEMS(&explanation->findings, Finding) + shown, style, out);
    }
    if (shown < all) {
        buffer_printf(out, "\n%zu more, which `jplumb explain -n 0` shows.\n", all - shown);
    }
}

static void write_hot_methods(const Profile *profile, const Explanation *explanation, ExplanationStyle style,
                              Buffer *out) {
    if (!explanation->hot_methods.size) {
        return;
    }
    buffer_printf(out, "\n");
    if (!style.omits_headline) {
        report_headline(profile, explanation->cpu, out);
    }
    buffer_printf(out, "%16s  Your hottest methods, each with the library code that it calls\n", "");
    BUFFER_FOR_EACH(const MethodSum, sum, &explanation->hot_methods) {
        buffer_printf(out, "%6s %9s  ", quantity_share(sum->total, explanation->cpu_total).text,
                      report_amount(explanation->cpu, (Weight){sum->samples, sum->total}).text);
        blame_write(profile, (Blame){sum->method, sum->callee}, out);
        buffer_printf(out, "\n");
    }
    own_code_write(profile, out);
}

static void write_listed(const char *heading, bool is_first, const char *text, Buffer *out) {
    enum { COLUMN = 13 };
    buffer_printf(out, "%s%-*s", is_first ? "\n" : "", COLUMN, is_first ? heading : "");
    write_wrapped(text, COLUMN, out);
}

static void write_rest(const Explanation *explanation, Buffer *out) {
    Message line;
    size_t fine = 0;
    BUFFER_FOR_EACH(const Finding, finding, &explanation->findings) {
        if (finding->severity == SEVERITY_FINE) {
            write_listed("Fine", !fine++, finding->title.text, out);
        }
    }
    BUFFER_FOR_EACH(const Unjudged, unjudged, &explanation->unjudged) {
        message_set(&line, "%s: %s", unjudged->topic, unjudged->reason);
        write_listed("Not judged", index == 0, line.text, out);
    }
    message_set(&line, "Trust: %s", trust_names[explanation->trust.level]);
    BUFFER_FOR_EACH(const Message, note, &explanation->trust.notes) {
        write_listed(line.text, index == 0, note->text, out);
    }
}

void explanation_write(const Profile *profile, ExplanationStyle style, Buffer *out) {
    Explanation explanation = explanation_find(profile);
    write_findings(profile, &explanation, style, out);
    write_hot_methods(profile, &explanation, style, out);
    if (!style.is_brief) {
        write_rest(&explanation, out);
    }
    out->failed |= !explanation_free(&explanation);
}

/* The innermost frames, and then any of the application's own. */
static void write_stack_json(const Profile *profile, uint32_t number, JsonWriter *json) {
    Numbers stack = number ? numbers_in(&profile->stacks, number) : (Numbers){0};
    json_begin_array(json, "stack");
    for (size_t i = 0, written = 0; i < stack.count && written < 2 * MOST_FRAMES; i++) {
        const Site *site = profile_site(profile, stack.items[i]);
        if (i < MOST_FRAMES || site_is_mine(profile, site)) {
            json_text(json, NULL, profile_string(profile, site->name));
            written++;
        }
    }
    json_end_array(json);
}

static void write_details_json(const Profile *profile, const Finding *finding, JsonWriter *json) {
    const FindingView *view = &finding->view;
    json_begin_array(json, "routes");
    for (size_t i = 0; i < finding->route_count; i++) {
        json_text(json, NULL, profile_string(profile, finding->routes[i]));
    }
    json_end_array(json);
    write_stack_json(profile, finding->stack, json);
    json_begin_object(json, "view");
    json_string(json, "kind", view->series ? view->series->kind->name : "");
    json_string(json, "method", view->series ? finding->method.text : "");
    json_text(json, "route", profile_string(profile, view->route));
    json_string(json, "chart", view->chart ? view->chart : "");
    json_end_object(json);
}

static void write_finding_json(const Profile *profile, const Finding *finding, JsonWriter *json) {
    json_newline(json, 2);
    json_begin_object(json, NULL);
    json_string(json, "rule", finding->rule);
    json_string(json, "severity", severities[finding->severity].name);
    json_string(json, "title", finding->title.text);
    json_string(json, "cost", finding->cost.text);
    json_uint(json, "cost_ns", finding->cost_time);
    json_uint(json, "cost_bytes", finding->cost_bytes);
    json_double(json, "share", finding->share, 4);
    json_string(json, "method", finding->method.text);
    json_begin_array(json, "evidence");
    for (size_t i = 0; i < finding->evidence_count; i++) {
        json_string(json, NULL, finding->evidence[i].text);
    }
    json_end_array(json);
    json_string(json, "advice", finding->advice);
    write_details_json(profile, finding, json);
    json_end_object(json);
}

static void write_rest_json(const Profile *profile, const Explanation *explanation, JsonWriter *json) {
    json_newline(json, 1);
    json_begin_array(json, "hot_methods");
    BUFFER_FOR_EACH(const MethodSum, sum, &explanation->hot_methods) {
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_text(json, "name", profile_string(profile, sum->method));
        json_double(json, "share", (double)sum->total / (double)explanation->cpu_total, 4);
        json_uint(json, "samples", sum->samples);
        json_uint(json, "total_ns", series_goes_by_total(explanation->cpu) ? sum->total : 0);
        json_text(json, "callee", profile_string(profile, sum->callee));
        json_end_object(json);
    }
    json_end_array(json);
    json_newline(json, 1);
    json_begin_array(json, "not_judged");
    BUFFER_FOR_EACH(const Unjudged, unjudged, &explanation->unjudged) {
        json_newline(json, 2);
        json_begin_object(json, NULL);
        json_string(json, "topic", unjudged->topic);
        json_string(json, "reason", unjudged->reason);
        json_end_object(json);
    }
    json_end_array(json);
    json_newline(json, 1);
    json_begin_object(json, "trust");
    json_string(json, "level", trust_names[explanation->trust.level]);
    json_begin_array(json, "notes");
    BUFFER_FOR_EACH(const Message, note, &explanation->trust.notes) {
        json_string(json, NULL, note->text);
    }
    json_end_array(json);
    json_end_object(json);
}

void explanation_write_json(const Profile *profile, JsonWriter *json) {
    Explanation explanation = explanation_find(profile);
    json_newline(json, 1);
    json_begin_array(json, "findings");
    BUFFER_FOR_EACH(const Finding, finding, &explanation.findings) {
        write_finding_json(profile, finding, json);
    }
    json_end_array(json);
    write_rest_json(profile, &explanation, json);
    json->out->failed |= !explanation_free(&explanation);
}
