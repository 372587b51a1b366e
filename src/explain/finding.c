/* Builds findings, and the names and costs in their sentences. */
#include <stdarg.h>
#include <stdio.h>

#include "base/unicode.h"
#include "explain/rule.h"

Finding *finding_add(Explainer *explainer, Severity severity, const char *title, ...) {
    Buffer *findings = &explainer->result->findings;
    bool has_room = findings->capacity - findings->size >= sizeof(Finding);
    Finding *finding = has_room ? buffer_extend(findings, sizeof *finding) : NULL;
    finding = finding ? finding : memset(&explainer->spare, 0, sizeof *finding);
    finding->rule = explainer->rule;
    finding->severity = severity;
    finding->advice = "";
    va_list arguments;
    va_start(arguments, title);
    vsnprintf(finding->title.text, sizeof finding->title.text, title, arguments);
    va_end(arguments);
    explainer->has_spoken = true;
    return finding;
}

Finding *finding_of_cpu_in(Explainer *explainer, uint32_t method) {
    Name name = name_of(explainer, method);
    FOR_EACH_FINDING(finding, explainer) {
        if (finding->view.series == explainer->result->cpu && strcmp(finding->method.text, name.text) == 0) {
            explainer->has_spoken = true;
            return finding;
        }
    }
    return NULL;
}

bool has_finding(const Explainer *explainer, const char *rule) {
    bool found = false;
    FOR_EACH_FINDING(finding, explainer) {
        found |= finding->severity != SEVERITY_FINE && strcmp(finding->rule, rule) == 0;
    }
    return found;
}

void finding_add_evidence(Finding *finding, const char *sentence, ...) {
    if (finding->evidence_count < MOST_EVIDENCE) {
        Message *line = &finding->evidence[finding->evidence_count++];
        va_list arguments;
        va_start(arguments, sentence);
        vsnprintf(line->text, sizeof line->text, sentence, arguments);
        va_end(arguments);
    }
}

void finding_blame(Explainer *explainer, Finding *finding, const MethodSum *sum, const Series *series) {
    finding->method = name_of(explainer, sum->method);
    finding->stack = sum->stack;
    finding->view.series = sum->stack ? series : NULL;
}

void finding_cost_time(Explainer *explainer, Finding *finding, uint64_t time, const char *what) {
    finding->cost_time = time;
    finding->share = (double)time / (double)explainer->duration;
    message_set(&finding->cost, "%s %s in %s", time_text(time).text, what, time_text(explainer->duration).text);
}

void finding_cost_estimate(Explainer *explainer, Finding *finding, uint64_t time, const char *what) {
    finding_cost_time(explainer, finding, time, what);
    message_set(&finding->cost, "about %s", finding->cost.text);
}

void finding_cost_cpu(Explainer *explainer, Finding *finding, uint64_t time) {
    QuantityText share = share_text(time, explainer->result->cpu_total);
    finding->share = (double)time / (double)explainer->duration;
    if (series_goes_by_total(explainer->result->cpu)) {
        finding->cost_time = time;
        message_set(&finding->cost, "%s of CPU time, %s of all", time_text(time).text, share.text);
    } else {
        message_set(&finding->cost, "%s of the samples", share.text);
    }
}

void finding_cost_bytes(Finding *finding, uint64_t bytes, uint64_t in_use, const char *what) {
    finding->cost_bytes = bytes;
    finding->share = in_use ? (double)bytes / (double)MAX(in_use, bytes) : 0;
    message_set(&finding->cost, "%s %s", size_text(bytes).text, what);
}

void cannot_judge(Explainer *explainer, const char *reason) {
    buffer_append(&explainer->result->unjudged, &(Unjudged){explainer->topic, reason}, sizeof(Unjudged));
    explainer->has_spoken = true;
}

Name name_of_text(Text text) {
    Name name = {""};
    text = unicode_cut(text, sizeof name.text - 1);
    memcpy(name.text, text.data, text.size);
    return name;
}

Name name_of(const Explainer *explainer, uint32_t string) {
    return name_of_text(profile_string(explainer->profile, string));
}

/* A package is the parts in lower case that come before the class. A native function has none. */
Name name_shorten(Name name) {
    const char *start = name.text;
    for (const char *dot; *start >= 'a' && *start <= 'z' && (dot = strchr(start, '.')); start = dot + 1) {
        bool is_class_next = dot[1] >= 'A' && dot[1] <= 'Z';
        if (!is_class_next && !strchr(dot + 1, '.')) {
            break;
        }
    }
    return name_of_text(text_of(start));
}

Name short_name_of(const Explainer *explainer, uint32_t string) {
    return name_shorten(name_of(explainer, string));
}

Name in_method(const Explainer *explainer, uint32_t method) {
    Name words = {""};
    if (method) {
        snprintf(words.text, sizeof words.text, " in %.250s", short_name_of(explainer, method).text);
    }
    return words;
}

QuantityText share_text(uint64_t part, uint64_t whole) {
    QuantityText text = quantity_share(part, whole);
    if (whole && part >= whole / 10) {
        snprintf(text.text, sizeof text.text, "%u%%",
                 (unsigned)MIN((double)part * 100 / (double)whole + 0.5, 1e6));
    }
    return text;
}
