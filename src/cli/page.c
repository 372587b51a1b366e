#include "cli/page.h"

#include "audit/annotation.h"
#include "cli/page_sources.h"
#include "report/format.h"
#include "report/page_extras.h"
#include "report/report.h"

typedef struct {
    Profile profile;
    Annotation annotation;
} Page;

bool page_check(const Options *options, const char *output, Error *error) {
    Format format;
    if (*options->sources &&
        (!format_of(options, output, FORMAT_JFR, &format, error) || format != FORMAT_HTML)) {
        return fail(error,
                    "option 'sources' puts source into the report; give the output a name that ends in .html");
    }
    return page_sources_check(options->sources, error);
}

/* The machine code is gathered as the profile is read, since a pipe can't be read twice. */
static bool add_machine_code(void *state, const Chunk *chunk, Error *error) {
    Page *page = state;
    page->annotation.range = page->profile.window.range;
    return !types_named(&chunk->types, CODE_POSITION_EVENT) ||
           annotation_add_chunk(&page->annotation, chunk, error);
}

static void write_extras(void *state, const Profile *profile, JsonWriter *json) {
    Page *page = state;
    if (*profile->options->sources) {
        page_sources_write(profile, profile->options->sources, json);
    }
    if (page->annotation.compilations.size) {
        annotation_write_page(&page->annotation, json);
    }
}

bool page_write(Inputs *inputs, const Options *options, Sink *out, Error *error) {
    Page page = {.annotation.only_hot = true};
    const Series *series;
    /* The listing is of the audited code and of all samples, so it would contradict these options. */
    bool has_code = !options->raw && !*options->include && !*options->exclude;
    ChunkVisitor also = {has_code ? add_machine_code : NULL, &page, NULL};
    bool loaded =
        inputs_load_and_visit(inputs, options, report_detail(FORMAT_HTML, options), also, &page.profile, error);
    page.profile.page_extras = &(PageExtras){write_extras, &page};
    bool written = loaded && inputs_choose(&page.profile, &series, error) &&
                   report_write(&page.profile, series, FORMAT_HTML, out, error);
    annotation_free(&page.annotation);
    profile_free(&page.profile);
    return written;
}
