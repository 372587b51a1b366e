/* An annotation, for a terminal or as JSON. */
#include <inttypes.h>

#include "audit/annotation.h"
#include "audit/listing.h"
#include "base/json.h"
#include "base/min_max.h"
#include "base/quantity.h"
#include "base/unicode.h"

enum { HOT = 200 }; /* an instruction is hot if it has one sample in this many */
enum { CONTEXT = 2, SHORT_LOOP = 48, INSTRUCTION_WIDTH = 46, MOST_BARS = 6 };

static int hottest_first(const void *left, const void *right, void *unused) {
    (void)unused;
    const Compilation *a = left, *b = right;
    return a->samples != b->samples ? (a->samples < b->samples ? 1 : -1)
                                    : (a->compile_id > b->compile_id) - (a->compile_id < b->compile_id);
}

size_t annotation_sort(Annotation *annotation, uint64_t most) {
    size_t count = BUFFER_COUNT(&annotation->compilations, Compilation);
    buffer_sort(&annotation->compilations, sizeof(Compilation), hottest_first, NULL);
    return most ? MIN(most, count) : count;
}

static Text string(const Annotation *annotation, uint32_t number) {
    return interner_get(&annotation->strings, number);
}

/* Takes the first line from CodeLine.frames. */
static Text take_frame(Text *frames) {
    Text frame = {frames->data,
                  (size_t)((const char *)memchr(frames->data, '\n', frames->size) - frames->data)};
    *frames = text_after(*frames, frame.size + 1);
    return frame;
}

bool compilation_is_hot(const Compilation *compilation, size_t index) {
    return HOT * code_line_samples(BUFFER_ITEMS(&compilation->lines, CodeLine) + index) >= compilation->samples;
}

/* Shows what is within CONTEXT of a hot instruction, or within SHORT_LOOP of one in the same loop. */
Buffer compilation_find_shown(const Compilation *compilation) {
    const CodeLine *lines = BUFFER_ITEMS(&compilation->lines, CodeLine);
    Buffer shown = {0};
    buffer_extend(&shown, BUFFER_COUNT(&compilation->lines, CodeLine));
    for (size_t hot = 0; hot < shown.size; hot++) {
        size_t end = compilation_is_hot(compilation, hot) ? MIN(hot + SHORT_LOOP + 1, shown.size) : 0;
        for (size_t i = hot - MIN(hot, SHORT_LOOP - 1); i < end; i++) {
            bool is_near = i + CONTEXT >= hot && i <= hot + CONTEXT;
            bool shares_loop =
                lines[i].depth && lines[i].depth == lines[hot].depth && lines[i].loop == lines[hot].loop;
            shown.data[i] |= is_near || shares_loop;
        }
    }
    return shown;
}

static void write_heading(const Annotation *annotation, const Compilation *compilation, bool colour,
                          Buffer *out) {
    const BasisFacts *facts = &basis_facts[compilation->basis];
    uint64_t samples = compilation->samples;
    buffer_printf(out, "%s", colour ? "\033[1m" : "");
    unicode_append_printable(out, string(annotation, compilation->name));
    buffer_printf(out, "%s: %" PRIu64 " samples, %s of all\nCompilation %u, by %s%s, %u bytes\n",
                  colour ? "\033[0m" : "", samples, quantity_share(samples, annotation->samples).text,
                  compilation->compile_id, compilation->level == C2_LEVEL ? "C2" : "C1",
                  compilation->is_osr ? " for a running loop (OSR)" : "", compilation->size);
    if (facts->advice) {
        buffer_printf(out, "This is code %s. %s\n", facts->cause, facts->advice);
    }
    buffer_printf(out, "\n%6s %7s\n", "Share", "Offset");
}

/* Each level of loop is a bar, which starts at the loop's head. */
static void write_bars(const CodeLine *line, uint32_t deepest, Buffer *out) {
    for (uint32_t depth = 1; depth <= deepest; depth++) {
        bool is_head = line->offset == line->loop && depth == MIN(line->depth, MOST_BARS);
        buffer_printf(out, "%s", depth > line->depth ? " " : is_head ? "┌" : "│");
    }
}

static void write_instruction(const Annotation *annotation, const CodeLine *line, Buffer *out) {
    size_t start = out->size;
    Text text = string(annotation, line->text);
    if (line->callee) {
        buffer_printf(out, "call ");
        text = string(annotation, line->callee);
    }
    unicode_append_printable(out, text);
    buffer_printf(out, "%*s", (int)(INSTRUCTION_WIDTH - MIN(out->size - start, INSTRUCTION_WIDTH - 2)), "");
}

static QuantityText share_or_blank(const Compilation *compilation, uint64_t samples) {
    return samples ? quantity_share(samples, compilation->samples) : (QuantityText){""};
}

static void write_line(const Annotation *annotation, const CodeLine *line, uint32_t deepest, Buffer *out) {
    Text frames = string(annotation, line->frames);
    buffer_printf(out, " %#7x ", line->offset);
    write_bars(line, deepest, out);
    buffer_printf(out, " ");
    write_instruction(annotation, line, out);
    unicode_append_printable(out, take_frame(&frames));
    if (basis_facts[line->basis].mark >= MARK_INFERRED) {
        buffer_printf(out, " (%s)", mark_names[basis_facts[line->basis].mark]);
    }
}

static void write_lines(const Annotation *annotation, const Compilation *compilation, AnnotationStyle style,
                        Buffer *out) {
    const CodeLine *lines = BUFFER_ITEMS(&compilation->lines, CodeLine);
    Buffer shown = compilation_find_shown(compilation);
    size_t count = shown.size;
    out->failed |= shown.failed;
    uint32_t deepest = 0;
    for (size_t i = 0; i < count; i++) {
        deepest = MIN(MAX(deepest, lines[i].depth), MOST_BARS);
    }
    for (size_t i = 0, end; i < count; i = MAX(end, i + 1)) {
        uint64_t samples = 0;
        for (end = i; end < count && !style.cold && !shown.data[end]; end++) {
            samples += code_line_samples(&lines[end]);
        }
        bool is_elided = end > i + 1;
        samples = is_elided ? samples : code_line_samples(&lines[i]);
        buffer_printf(out, "%s%6s", style.colour && (is_elided || !samples) ? "\033[2m" : "",
                      share_or_blank(compilation, samples).text);
        if (is_elided) {
            buffer_printf(out, " %7s  %zu instructions", "...", end - i);
        } else {
            write_line(annotation, &lines[i], deepest, out);
        }
        buffer_printf(out, "%s\n", style.colour ? "\033[0m" : "");
    }
    buffer_free(&shown);
}

void annotation_write(Annotation *annotation, AnnotationStyle style, Buffer *out) {
    size_t shown = annotation_sort(annotation, style.most),
           all = BUFFER_COUNT(&annotation->compilations, Compilation);
    for (size_t i = 0; i < shown; i++) {
        const Compilation *compilation = BUFFER_ITEMS(&annotation->compilations, Compilation) + i;
        buffer_printf(out, "%s", i ? "\n" : "");
        write_heading(annotation, compilation, style.colour, out);
        write_lines(annotation, compilation, style, out);
    }
    if (shown < all) {
        buffer_printf(out, "\n%zu more compilations; -n 0 shows all\n", all - shown);
    }
}

static void write_line_json(const Annotation *annotation, const CodeLine *line, JsonWriter *json) {
    json_newline(json, 3);
    json_begin_object(json, NULL);
    json_uint(json, "offset", line->offset);
    json_uint(json, "samples", line->samples);
    json_uint(json, "samples_in_call", line->samples_in_call);
    json_text(json, "text", string(annotation, line->text));
    if (line->callee) {
        json_text(json, "callee", string(annotation, line->callee));
    }
    if (line->depth) {
        json_uint(json, "loop", line->loop);
    }
    json_uint(json, "loop_depth", line->depth);
    json_string(json, "mark", mark_names[basis_facts[line->basis].mark]);
    json_string(json, "basis", basis_facts[line->basis].name);
    json_begin_array(json, "frames");
    for (Text frames = string(annotation, line->frames); frames.size;) {
        json_text(json, NULL, take_frame(&frames));
    }
    json_end_array(json);
    json_end_object(json);
}

static void write_compilation_json(const Annotation *annotation, const Compilation *compilation, bool cold,
                                   JsonWriter *json) {
    json_newline(json, 2);
    json_begin_object(json, NULL);
    json_text(json, "name", string(annotation, compilation->name));
    json_uint(json, "compile_id", compilation->compile_id);
    json_uint(json, "level", compilation->level);
    json_bool(json, "osr", compilation->is_osr);
    json_uint(json, "size", compilation->size);
    json_string(json, "basis", basis_facts[compilation->basis].name);
    json_uint(json, "samples", compilation->samples);
    json_begin_array(json, "instructions");
    const CodeLine *lines = BUFFER_ITEMS(&compilation->lines, CodeLine);
    Buffer shown = compilation_find_shown(compilation);
    for (size_t i = 0; i < shown.size; i++) {
        if (cold || code_line_samples(&lines[i]) || shown.data[i]) {
            write_line_json(annotation, &lines[i], json);
        }
    }
    json->out->failed |= shown.failed;
    buffer_free(&shown);
    json_end_array(json);
    json_end_object(json);
}

void annotation_write_json(Annotation *annotation, AnnotationStyle style, const Warnings *warnings,
                           Buffer *out) {
    JsonWriter json = {.out = out};
    json_begin_object(&json, NULL);
    json_uint(&json, "samples", annotation->samples);
    json_string_array(&json, "warnings", warnings);
    json_begin_array(&json, "compilations");
    for (size_t i = 0, shown = annotation_sort(annotation, style.most); i < shown; i++) {
        write_compilation_json(annotation, BUFFER_ITEMS(&annotation->compilations, Compilation) + i, style.cold,
                               &json);
    }
    json_newline(&json, 0);
    json_end_array(&json);
    json_end_object(&json);
    buffer_printf(out, "\n");
}
