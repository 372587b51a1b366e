#include "cli/page.h"

#include "analysis/choice.h"
#include "audit/annotation.h"
#include "base/log.h"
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
static bool audit_and_annotate(void *state, const Chunk *chunk, SampledPc *pcs, size_t count) {
    Page *page = state;
    page->annotation.range = page->profile.window.range;
    return annotation_audit_chunk(&page->annotation, chunk, pcs, count);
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

/* That no thread was late is an answer, and the page's other tabs may be all that is kept of the recording. */
static bool choose_first_tab(const Profile *profile, const Series **series, Error *error) {
    if (inputs_choose(profile, series, error)) {
        return true;
    }
    *series = profile_shows_ttsp(profile) ? profile_best_of(profile, KIND_CPU) : NULL;
    if (*series && (*series)->sum.count) {
        log_message(
            LOG_INFO,
            "no thread was sampled while the JVM waited for a safepoint, so the page shows all the samples");
        return true;
    }
    return false;
}

bool page_write(Inputs *inputs, const Options *options, Sink *out, Error *error) {
    Page page = {.annotation.only_hot = true};
    const Series *series;
    /* The listing is of all samples, so it would contradict these options. */
    bool has_code = !*options->include && !*options->exclude;
    bool loaded = profile_init(&page.profile, options, report_detail(FORMAT_HTML, options), error);
    page.profile.auditor = has_code ? &(Auditor){audit_and_annotate, &page} : NULL;
    loaded = loaded && inputs_load_into(inputs, &page.profile, error);
    if (loaded) {
        print_warnings(&page.profile.warnings);
    }
    page.profile.page_extras = &(PageExtras){write_extras, &page};
    bool written = loaded && choose_first_tab(&page.profile, &series, error) &&
                   report_write(&page.profile, series, FORMAT_HTML, out, error);
    annotation_free(&page.annotation);
    profile_free(&page.profile);
    return written;
}
