/* An annotation as the data of the report's page. viewer/machine_code.js describes it. */
#include "audit/annotation.h"
#include "audit/listing.h"
#include "base/min_max.h"
#include "base/quantity.h"

enum { MOST_COMPILATIONS = 40, MOST_INSTRUCTIONS = 600, MOST_BYTES = 600 * KILOBYTE, LONGEST_STRING = 2000 };

typedef struct {
    const Annotation *annotation;
    JsonWriter *json;
    Interner strings; /* those that the page has */
    Buffer scratch;
} CodePage;

static void write_string(CodePage *page, Text text) {
    uint32_t number = interner_add(&page->strings, text.data, MIN(text.size, LONGEST_STRING));
    page->json->out->failed |= !number;
    json_uint(page->json, NULL, number - 1);
}

static void write_instruction(CodePage *page, const CodeLine *line) {
    const Interner *strings = &page->annotation->strings;
    Mark mark = basis_facts[line->basis].mark;
    buffer_clear(&page->scratch);
    buffer_append_text(&page->scratch, text_of(line->callee ? "call " : ""));
    buffer_append_text(&page->scratch, interner_get(strings, line->callee ? line->callee : line->text));
    json_begin_array(page->json, NULL);
    json_uint(page->json, NULL, line->offset);
    json_uint(page->json, NULL, code_line_samples(line));
    write_string(page, buffer_text(&page->scratch));
    write_string(page, interner_get(strings, line->frames));
    json_uint(page->json, NULL, line->depth);
    write_string(page, text_of(mark >= MARK_INFERRED ? mark_names[mark] : ""));
    json_end_array(page->json);
}

/* Where what `annotate` shows is too much, only the hot instructions themselves are kept. */
static Buffer find_kept(const Compilation *compilation) {
    Buffer kept = compilation_find_shown(compilation);
    size_t shown = 0;
    for (size_t i = 0; i < kept.size; i++) {
        shown += kept.data[i];
    }
    for (size_t i = 0; shown > MOST_INSTRUCTIONS && i < kept.size; i++) {
        kept.data[i] = compilation_is_hot(compilation, i);
    }
    return kept;
}

static void write_instructions(CodePage *page, const Compilation *compilation) {
    const CodeLine *lines = BUFFER_ITEMS(&compilation->lines, CodeLine);
    Buffer kept = find_kept(compilation);
    size_t count = kept.size;
    page->json->out->failed |= kept.failed;
    json_begin_array(page->json, "instructions");
    for (size_t i = 0, end; i < count; i = MAX(end, i + 1)) {
        uint64_t samples = 0;
        for (end = i; end < count && !kept.data[end]; end++) {
            samples += code_line_samples(&lines[end]);
        }
        if (end <= i + 1) {
            write_instruction(page, &lines[i]);
            continue;
        }
        json_begin_array(page->json, NULL);
        json_uint(page->json, NULL, end - i);
        json_uint(page->json, NULL, samples);
        json_end_array(page->json);
    }
    json_end_array(page->json);
    buffer_free(&kept);
}

static void write_compilation(CodePage *page, const Compilation *compilation) {
    JsonWriter *json = page->json;
    const BasisFacts *facts = &basis_facts[compilation->basis];
    buffer_clear(&page->scratch);
    if (facts->advice) {
        buffer_printf(&page->scratch, "This is code %s. %s", facts->cause, facts->advice);
    }
    json_newline(json, 0);
    json_begin_object(json, NULL);
    json_text(json, "name", interner_get(&page->annotation->strings, compilation->name));
    json_uint(json, "id", compilation->compile_id);
    json_string(json, "compiler", compilation->level == C2_LEVEL ? "C2" : "C1");
    json_bool(json, "osr", compilation->is_osr);
    json_uint(json, "size", compilation->size);
    json_uint(json, "samples", compilation->samples);
    json_text(json, "caveat", buffer_text(&page->scratch));
    write_instructions(page, compilation);
    json_end_object(json);
}

void annotation_write_page(Annotation *annotation, JsonWriter *json) {
    CodePage page = {annotation, json, .scratch = {0}};
    size_t count = annotation_sort(annotation, MOST_COMPILATIONS), start = json->out->size;
    json_newline(json, 0);
    json_begin_object(json, "machineCode");
    json_uint(json, "samples", annotation->samples);
    json_begin_array(json, "compilations");
    for (size_t i = 0; i < count && json->out->size - start + page.strings.values.size < MOST_BYTES; i++) {
        write_compilation(&page, BUFFER_ITEMS(&annotation->compilations, Compilation) + i);
    }
    json_end_array(json);
    json_string_array(json, "strings", &page.strings);
    json_end_object(json);
    interner_free(&page.strings);
    buffer_free(&page.scratch);
}
